/* What an event is called in the Common Trace Format, and which fields it has there. */
#pragma once

#include "event/schema.h"

/* How a field of an event becomes one of LTTng's. */
enum ctf_conversion {
    CTF_PLAIN,  /* names for enumerations, flags, devices and files; a thread's tid */
    CTF_NUMBER, /* the number as it is stored */
    CTF_PID,
    CTF_COMM,
    CTF_FIRST_SECTOR,
    CTF_SECTORS,
    CTF_RWBS,
    CTF_TASK_STATE,
};

struct ctf_field {
    struct field from; /* under the name that the export gives it */
    enum ctf_conversion conversion;
};

enum {
    MAX_LTTNG_FIELDS = 12
};

struct ctf_class {
    uint16_t id;
    char name[64];
    struct ctf_field fields[MAX_LTTNG_FIELDS + MAX_FIELDS + 1]; /* up to one without a name */
};

enum ctf_type {
    CTF_UNSIGNED,
    CTF_SIGNED,
    CTF_HEX,
    CTF_STRING,
    CTF_SEQUENCE, /* of bytes, after a 32-bit length */
};

/* Events with the same key have the same class. */
uint32_t ctf_class_key(const struct event *event);

/* Leaves `id` alone. */
void ctf_class_describe(struct ctf_class *class, const struct event *event);

enum ctf_type ctf_field_type(const struct ctf_field *field);

/* In bytes, of the types that are integers. */
unsigned ctf_field_size(const struct ctf_field *field);

/* What every event carries, up to one without a name. */
extern const struct ctf_field ctf_context[];
