#include "import/ftrace/command_line.h"

#include "base/macros.h"
#include "event/protocols/nvme.h"

bool command_line_kind(struct scan name, enum event_kind *kind)
{
    static const struct {
        const char *name;
        enum event_kind kind;
    } tracepoints[] = {
        {"scsi_dispatch_cmd_start", EVENT_SCSI_DISPATCH},
        {"scsi_dispatch_cmd_done", EVENT_SCSI_DONE},
        {"scsi_dispatch_cmd_error", EVENT_SCSI_REFUSED},
        {"scsi_dispatch_cmd_timeout", EVENT_SCSI_TIMEOUT},
        {"scsi_eh_wakeup", EVENT_SCSI_RECOVERY},
        {"nvme_setup_cmd", EVENT_NVME_SETUP},
        {"nvme_complete_rq", EVENT_NVME_COMPLETE},
    };

    for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
        if (scan_is(name, tracepoints[i].name)) {
            *kind = tracepoints[i].kind;
            return true;
        }
    }
    return false;
}

/* A name after its prefix, or the number that a tool prints when it knows none. */
static bool scan_code(struct scan text, const char *prefix, const struct codes *codes,
                      uint8_t *code)
{
    uint16_t named;
    int64_t number;

    if (scan_text(&text, prefix)) {
        struct scan word = scan_word(&text);
        struct scan name = word;

        scan_until(&word, ")", &name);
        if (!code_named(codes, name.next, scan_size(name), &named))
            return false;
        number = named;
    } else if (!scan_integer(&text, &number)) {
        return false;
    }
    *code = (uint8_t)number;
    return true;
}

static uint8_t field_byte(struct scan fields, const char *name)
{
    uint32_t value = 0;

    field_u32(fields, name, &value);
    return (uint8_t)value;
}

/* perf prints a CDB that starts like text as text, and so loses all but its opcode. */
static bool scan_cdb(struct scan fields, struct cdb *cdb)
{
    struct scan text;
    uint32_t opcode;

    if (field_text(fields, "raw", &text) || field_text(fields, "cmnd", &text))
        cdb->length = (uint8_t)scan_bytes(&text, cdb->bytes, sizeof(cdb->bytes));
    if (cdb->length >= MIN_CDB_BYTES)
        return true;
    if (!field_u32(fields, "opcode", &opcode))
        return false;
    *cdb = (struct cdb){{(uint8_t)opcode}, 1};
    return true;
}

static bool scan_result(struct scan fields, struct scsi_event *event)
{
    struct scsi_result *result = &event->result;
    struct scan host;
    struct scan status;
    int64_t raw;

    if (field_integer(fields, "result", &raw)) {
        result->status = (uint8_t)raw;
        result->host_status = (uint8_t)((uint64_t)raw >> 16);
    } else if (!field_text(fields, "host", &host) || !field_text(fields, "status", &status) ||
               !scan_code(host, "DID_", &scsi_host_statuses, &result->host_status) ||
               !scan_code(status, "SAM_STAT_", &scsi_statuses, &result->status)) {
        return false;
    }
    if (result->status != SCSI_CHECK_CONDITION)
        return true;
    result->sense_key = field_byte(fields, "key") | field_byte(fields, "sense_key");
    result->asc = field_byte(fields, "asc");
    result->ascq = field_byte(fields, "ascq");
    if (result->sense_key || result->asc || result->ascq)
        event->flags |= COMMAND_HAS_SENSE;
    return true;
}

static bool disk_driver_sends(uint8_t opcode)
{
    static const uint8_t opcodes[] = {0x08, 0x0a, 0x28, 0x2a, 0x35, 0x41, 0x42,
                                      0x7f, 0x88, 0x8a, 0x91, 0x93, 0x94, 0x9c};

    return memchr(opcodes, opcode, sizeof(opcodes));
}

static bool scan_scsi(struct scan fields, struct command_line *line)
{
    struct scsi_event *event = &line->scsi;
    uint32_t lun;
    uint32_t returned = 0;

    if (!field_u32(fields, "host_no", &event->host))
        return false;
    if (line->kind == EVENT_SCSI_RECOVERY)
        return true;
    if (!field_u32(fields, "channel", &event->channel) ||
        !field_u32(fields, "id", &event->target) || !field_u32(fields, "lun", &lun) ||
        !scan_cdb(fields, &line->cdb))
        return false;
    event->lun = lun;
    event->device = scsi_device_number(event->host, event->channel, event->target, lun);
    event->flags = disk_driver_sends(line->cdb.bytes[0]) ? 0 : COMMAND_PASSTHROUGH;
    if (!field_integer(fields, "driver_tag", &line->tag))
        line->tag = -1;
    if (field_u32(fields, "rtn", &returned))
        event->refusal = scsi_refusal_of(returned);
    return line->kind != EVENT_SCSI_DONE || scan_result(fields, event);
}

static void scan_dwords(struct scan fields, struct nvme_event *event)
{
    uint32_t dwords[3];
    struct scan text;
    uint64_t lba;

    if (field_text(fields, "cdw10", &text)) {
        if (scan_bytes(&text, (uint8_t *)dwords, sizeof(dwords)) < sizeof(dwords))
            return;
    } else if (field_text(fields, "slba", &text) && scan_decimal(&text, &lba) &&
               field_u32(fields, "len", &dwords[2])) {
        dwords[0] = (uint32_t)lba;
        dwords[1] = (uint32_t)(lba >> 32);
        dwords[2] |= (uint32_t)field_byte(fields, "ctrl") << 16;
    } else {
        return;
    }
    event->flags |= COMMAND_HAS_DWORDS;
    event->cdw10 = dwords[0];
    event->cdw11 = dwords[1];
    event->cdw12 = dwords[2];
}

static bool scan_opcode(struct scan fields, struct nvme_event *event)
{
    struct scan text;

    if (field_text(fields, "opcode", &text))
        return scan_code(text, "nvme_", &nvme_io_opcodes, &event->opcode);
    if (!field_text(fields, "cmd", &text) || !scan_text(&text, "("))
        return false;
    if (scan_text(&text, "nvme_fabrics_")) {
        event->opcode = NVME_FABRICS_OPCODE;
        return true;
    }
    return event->queue ? scan_code(text, "nvme_cmd_", &nvme_io_opcodes, &event->opcode)
                        : scan_code(text, "nvme_admin_", &nvme_admin_opcodes, &event->opcode);
}

static bool scan_nvme(struct scan fields, struct command_line *line)
{
    struct nvme_event *event = &line->nvme;
    struct scan start = fields;
    uint32_t controller = 0;
    uint32_t queue = 0;
    uint32_t id;
    uint32_t status;

    if (!scan_text(&start, "nvme") || !scan_u32(&start, &controller))
        field_u32(fields, "ctrl_id", &controller);
    if (!field_u32(fields, "cmdid", &id) && !field_u32(fields, "cid", &id))
        return false;
    field_u32(fields, "qid", &queue);
    event->device = nvme_controller_number(controller);
    event->queue = (uint16_t)queue;
    event->command_id = (uint16_t)id;
    event->flags = queue ? 0 : COMMAND_PASSTHROUGH;
    if (line->kind == EVENT_NVME_SETUP) {
        field_u32(fields, "nsid", &event->nsid);
        scan_dwords(fields, event);
        return scan_opcode(fields, event);
    }
    if (!field_u32(fields, "status", &status))
        return false;
    event->status = (uint16_t)status;
    event->retries = field_byte(fields, "retries");
    return true;
}

bool command_line_scan(struct scan text, struct command_line *line)
{
    bool is_nvme = line->kind == EVENT_NVME_SETUP || line->kind == EVENT_NVME_COMPLETE;

    return is_nvme ? scan_nvme(text, line) : scan_scsi(text, line);
}
