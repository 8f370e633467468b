/* Reading SCSI's command blocks and results. */
#pragma once

#include "event/driver.h"
#include "event/protocols/codes.h"

struct cdb {
    uint8_t bytes[CDB_WORDS * sizeof(uint64_t)];
    uint8_t length; /* zero when not known; one when another tool kept only the opcode */
};

enum {
    MIN_CDB_BYTES = 6,
    SCSI_RECOVERED_ERROR = 1, /* sense keys */
    SCSI_MEDIUM_ERROR = 3,
};

struct cdb cdb_of_event(const struct cdb_event *event);
struct cdb_event cdb_to_event(const struct cdb *cdb, uint64_t request);

/* The opcode, and in the low byte the service action if that tells commands apart. */
uint16_t cdb_operation(const struct cdb *cdb);

/* "READ_10", or NULL. */
const char *scsi_operation_name(uint16_t operation);

struct block_range cdb_range(const struct cdb *cdb);

/* Statuses and host statuses bear the kernel's names, without SAM_STAT_ and DID_. */
extern const struct codes scsi_statuses, scsi_host_statuses, scsi_sense_keys;

/* "unrecovered read error", or NULL. */
const char *scsi_additional_sense(uint8_t asc, uint8_t ascq);
