#include "output/format/fields/driver_args.h"

#include "event/protocols/nvme.h"
#include "output/format/escape.h"
#include "output/format/table_formats.h"
#include "wording/command_words.h"

struct args {
    struct json *json; /* NULL for text */
    struct writer *out;
};

static void put(struct args args, const char *name, struct cell cell)
{
    if (args.json) {
        json_write_cell(args.json, name, NULL, &cell);
        return;
    }
    if (cell.type == CELL_NULL)
        return;

    bool quoted = cell.type == CELL_TEXT && memchr(cell.data, ' ', cell.size);

    write_literal(args.out, name);
    write_literal(args.out, quoted ? "=\"" : "=");
    if (cell.type == CELL_TEXT)
        write_escaped(args.out, cell.data, cell.size, ESCAPE_TERMINAL);
    else if (cell.type == CELL_HEX)
        write_hex(args.out, cell.data, cell.size);
    else
        write_unsigned(args.out, cell.number);
    write_literal(args.out, quoted ? "\" " : " ");
}

static void put_number(struct args args, const char *name, bool observed, uint64_t number)
{
    put(args, name, cell_observed(CELL_UNSIGNED, observed, number));
}

static void put_text(struct args args, const char *name, const char *text)
{
    put(args, name, cell_string(text));
}

static void put_name(struct args args, const char *name, const struct names *names, unsigned value)
{
    put_text(args, name, value ? name_of(names, value) : NULL);
}

static void put_request(struct args args, const struct driver_command *command)
{
    struct block_range range = command_range(command);

    put_text(args, "name", command_type_name(command_type_of(command)).text);
    put_number(args, "lba", range.is_known, range.lba);
    put_number(args, "blocks", range.is_known, range.blocks);
}

static void put_scsi_result(struct args args, const struct driver_command *command,
                            const struct scsi_event *step)
{
    const struct scsi_result *result = &step->result;
    bool has_sense = step->flags & COMMAND_HAS_SENSE;

    put_text(args, "status",
             attempt_status(command, &(struct attempt){.end = ATTEMPT_DONE, .scsi = *result}).text);
    if (args.json || result->host_status)
        put_text(args, "host_status", host_status_name(result->host_status).text);
    put_number(args, "sense_key", has_sense, result->sense_key);
    put_number(args, "asc", has_sense, result->asc);
    put_number(args, "ascq", has_sense, result->ascq);
    put_text(args, "sense_text", has_sense ? phrase_sense(result).text : NULL);
}

static void put_scsi(struct args args, const struct event *event,
                     const struct driver_command *command)
{
    const struct scsi_event *step = &event->scsi;
    bool has_bytes = step->flags & COMMAND_HAS_BYTES;

    if (event->kind != EVENT_SCSI_COMPLETE) {
        put_text(args, "address", command_address(command).text);
        put_name(args, "state", &scsi_state_names, step->state);
    }
    switch (event->kind) {
    case EVENT_SCSI_DISPATCH:
        put_request(args, command);
        put_name(args, "direction", &data_direction_names, step->direction);
        put(args, "buffer", cell_id(step->buffer));
        put_number(args, "bytes", has_bytes, step->bytes);
        put(args, "cdb", cell_cdb(&command->cdb));
        break;
    case EVENT_SCSI_REFUSED:
    case EVENT_SCSI_TIMEOUT:
        put_request(args, command);
        put_text(args, "status", command_status(command).text);
        break;
    case EVENT_SCSI_DONE:
        put_scsi_result(args, command, step);
        put_number(args, "residue", has_bytes && (args.json || step->residue), step->residue);
        break;
    case EVENT_SCSI_COMPLETE:
        put_scsi_result(args, command, step);
        put_number(args, "good_bytes", true, step->good_bytes);
        break;
    default:
        break;
    }
}

static void put_nvme(struct args args, const struct event *event,
                     const struct driver_command *command)
{
    const struct nvme_event *step = &event->nvme;

    put_number(args, "queue", command->has_address, command->setup.queue);
    put_number(args, "command_id", command->has_address, command->setup.command_id);
    if (event->kind == EVENT_NVME_COMPLETE) {
        put_text(args, "status", command_status(command).text);
        put_number(args, "retries", true, step->retries);
        return;
    }
    put_number(args, "nsid", true, step->nsid);
    put_number(args, "opcode", true, step->opcode);
    put_request(args, command);
    put_number(args, "bytes", step->flags & COMMAND_HAS_BYTES, step->bytes);
    if (!args.json && step->queue)
        return;
    put_number(args, "cdw10", step->flags & COMMAND_HAS_DWORDS, step->cdw10);
    put_number(args, "cdw11", step->flags & COMMAND_HAS_DWORDS, step->cdw11);
    put_number(args, "cdw12", step->flags & COMMAND_HAS_DWORDS, step->cdw12);
}

static void put_all(struct args args, const struct event *event,
                    const struct driver_command *command)
{
    put_text(args, "device", command->device->name);
    put(args, "command", cell_id(command->id));
    (command->protocol == PROTOCOL_SCSI ? put_scsi : put_nvme)(args, event, command);
}

void driver_args_write_json(struct json *json, const char *key, const struct event *event,
                            const struct event_subject *subject)
{
    json_begin_object(json, key);
    put_all((struct args){json}, event, subject->command);
    json_end_object(json);
}

void driver_args_write_text(struct writer *out, const struct event *event,
                            const struct event_subject *subject)
{
    put_all((struct args){.out = out}, event, subject->command);
}
