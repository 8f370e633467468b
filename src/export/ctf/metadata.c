#include "export/ctf/metadata.h"

#include <inttypes.h>

#include "base/units.h"

static const char types[] =
    "/* CTF 1.8 */\n"
    "\n"
    "typealias integer { size = 8; align = 8; signed = false; base = 16; } := hex8_t;\n"
    "typealias integer { size = 16; align = 8; signed = false; } := uint16_t;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
    "typealias integer { size = 32; align = 8; signed = true; } := int32_t;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"
    "typealias integer { size = 32; align = 8; signed = false; base = 16; } := hex32_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := hex64_t;\n"
    "\n"
    "trace {\n"
    "\tmajor = 1;\n"
    "\tminor = 8;\n"
    "\tbyte_order = le;\n"
    "\tpacket.header := struct {\n"
    "\t\tuint32_t magic;\n"
    "\t\tuint32_t stream_id;\n"
    "\t\tuint64_t stream_instance_id;\n"
    "\t};\n"
    "};\n";

/* Viewers choose the names of the events that they analyse by the tracer's name and version. */
static const char environment[] = "\n"
                                  "env {\n"
                                  "\tdomain = \"kernel\";\n"
                                  "\tsysname = \"Linux\";\n"
                                  "\ttracer_name = \"lttng-modules\";\n"
                                  "\ttracer_major = 2;\n"
                                  "\ttracer_minor = 13;\n"
                                  "\ttracer_patchlevel = 0;\n"
                                  "\tproducer = \"iotrail " IOTRAIL_VERSION "\";\n";

static const char stream[] =
    "\n"
    "typealias integer {\n"
    "\tsize = 64; align = 8; signed = false; map = clock.monotonic.value;\n"
    "} := uint64_clock_monotonic_t;\n"
    "\n"
    "stream {\n"
    "\tid = 0;\n"
    "\tpacket.context := struct {\n"
    "\t\tuint64_clock_monotonic_t timestamp_begin;\n"
    "\t\tuint64_clock_monotonic_t timestamp_end;\n"
    "\t\tuint64_t content_size;\n"
    "\t\tuint64_t packet_size;\n"
    "\t\tuint64_t packet_seq_num;\n"
    "\t\tuint64_t events_discarded;\n"
    "\t\tuint32_t cpu_id;\n"
    "\t};\n"
    "\tevent.header := struct {\n"
    "\t\tuint16_t id;\n"
    "\t\tuint64_clock_monotonic_t timestamp;\n"
    "\t};\n"
    "\tevent.context := struct {\n";

/* The value comes from the trace, and must not end the literal. */
static void write_variable(FILE *out, const char *name, const char *value)
{
    if (!value[0])
        return;
    fprintf(out, "\t%s = \"", name);
    for (; *value; value++)
        fputc(*value < ' ' || *value > '~' || *value == '"' || *value == '\\' ? '?' : *value, out);
    fputs("\";\n", out);
}

/* Readers drop one leading underscore, which keeps a field's name apart from the keywords. */
static void write_fields(FILE *out, const struct ctf_field *field)
{
    static const char *const integers[] = {
        [CTF_UNSIGNED] = "uint", [CTF_SIGNED] = "int", [CTF_HEX] = "hex"};

    for (; field->from.name; field++) {
        const char *name = field->from.name;
        enum ctf_type type = ctf_field_type(field);

        if (type == CTF_STRING)
            fprintf(out, "\t\tstring _%s;\n", name);
        else if (type == CTF_SEQUENCE)
            fprintf(out, "\t\tuint32_t __%s_length;\n\t\thex8_t _%s[__%s_length];\n", name, name,
                    name);
        else
            fprintf(out, "\t\t%s%u_t _%s;\n", integers[type], 8 * ctf_field_size(field), name);
    }
    fputs("\t};\n};\n", out);
}

void ctf_metadata_write_start(FILE *out, const struct trace_info *info)
{
    fputs(types, out);
    fputs(environment, out);
    write_variable(out, "hostname", info->host);
    write_variable(out, "kernel_release", info->kernel);
    fprintf(out,
            "};\n\nclock {\n\tname = \"monotonic\";\n\tfreq = 1000000000;\n"
            "\toffset_s = %" PRIu64 ";\n\toffset = %" PRIu64 ";\n};\n",
            (uint64_t)(info->started_ns / NS_PER_S), (uint64_t)(info->started_ns % NS_PER_S));
    fputs(stream, out);
    write_fields(out, ctf_context);
}

void ctf_metadata_write_class(FILE *out, const struct ctf_class *class)
{
    fprintf(out,
            "\nevent {\n\tname = \"%s\";\n\tid = %u;\n\tstream_id = 0;\n\tfields := struct {\n",
            class->name, class->id);
    write_fields(out, class->fields);
}
