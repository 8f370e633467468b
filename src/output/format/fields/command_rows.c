#include "output/format/fields/command_rows.h"

#include "event/protocols/nvme.h"
#include "output/format/escape.h"
#include "output/format/fields/driver_args.h"
#include "wording/command_words.h"

enum {
    ID,
    IO,
    TIME,
    PID,
    COMM,
    PROTOCOL,
    DEVICE,
    ADDRESS,
    ENTRY_STATE,
    STATE,
    QUEUE,
    COMMAND_ID,
    NSID,
    DIRECTION,
    CDB,
    OPCODE,
    NAME,
    LBA,
    BLOCKS,
    BYTES,
    BUFFER,
    GOOD_BYTES,
    RESIDUE,
    PASSTHROUGH,
    ENTRY,
    DISPATCH,
    DONE,
    COMPLETE,
    TOTAL_TIME,
    STATUS,
    STATUS_CODE,
    HOST_STATUS,
    SENSE_KEY,
    SENSE_ASC,
    SENSE_ASCQ,
    SENSE_TEXT,
    TIMED_OUT,
    RETRIES,
    REFUSALS,
    RECOVERIES,
    ATTEMPTS,
    CALLS,
    COMPLETION,
    INFERRED,
    SUMMARY,
    COLUMN_COUNT
};

static void write_attempts(struct json *json, const char *key, const void *data)
{
    const struct driver_command *command = data;

    json_begin_array(json, key);
    for (uint32_t i = 0; i < command->attempt_count; i++) {
        const struct attempt *attempt = &command->attempts[i];

        json_begin_object(json, NULL);
        json_observed(json, "dispatch_ns", attempt->dispatch_ns != NO_TIME, attempt->dispatch_ns);
        json_observed(json, "done_ns", attempt->end == ATTEMPT_DONE, attempt->end_ns);
        json_observed(json, "end_ns", attempt->end != ATTEMPT_OPEN, attempt->end_ns);
        json_string(json, "status",
                    attempt->end != ATTEMPT_OPEN ? attempt_status(command, attempt).text : NULL);
        json_string(json, "sense_text",
                    attempt->has_sense ? phrase_sense(&attempt->scsi).text : NULL);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_calls(struct json *json, const char *key, const void *data)
{
    const struct io_links *links = data;

    json_ids(json, key, links ? links->calls.items : NULL, links ? links->calls.count : 0);
}

static void write_remark(struct writer *out, const char *label, const char *text)
{
    if (!*text)
        return;
    write_literal(out, " [");
    write_literal(out, label);
    write_literal(out, text);
    write_char(out, ']');
}

static bool is_unusual(enum scsi_state state)
{
    return state != SCSI_STATE_UNKNOWN && state != SCSI_STATE_RUNNING;
}

static void write_scsi_remarks(struct writer *out, const struct driver_command *command)
{
    enum scsi_state state =
        is_unusual(command->scsi.state) ? command->scsi.state : command->scsi.entry_state;

    if (command_fell_short(command))
        write_remark(out, "good: ", format_size(command->good_bytes).text);
    if (is_unusual(state))
        write_remark(out, "device ", name_of(&scsi_state_names, state));
}

static void write_summary(struct writer *out, const void *data)
{
    const struct driver_command *command = data;
    const struct attempt *last = last_attempt(command);

    if (command->protocol == PROTOCOL_NVME && command->has_address) {
        write_literal(out, "queue=");
        write_unsigned(out, command->setup.queue);
        write_literal(out, " id=");
        write_unsigned(out, command->setup.command_id);
        write_literal(out, " nsid=");
        write_unsigned(out, command->setup.nsid);
    } else if (command->cdb.length >= MIN_CDB_BYTES) {
        write_hex(out, command->cdb.bytes, command->cdb.length);
    } else {
        write_char(out, '-');
    }
    if (last && (last->has_sense || last->scsi.host_status))
        write_remark(out, "", phrase_attempt(command, last).text);
    if (command->protocol == PROTOCOL_SCSI)
        write_scsi_remarks(out, command);
    write_remark(out, "", phrase_retries_and_timeouts(command).text);
    if (command->completion != COMPLETION_DONE)
        write_remark(out, "", name_of(&completion_names, command->completion));
}

static const struct column columns[COLUMN_COUNT] = {
    [ID] = {"id"},
    [IO] = {"io"},
    [TIME] = {"time_ns", "TIME", 12},
    [PID] = {"pid", "PID", 7},
    [COMM] = {"comm", "COMM", -15},
    [PROTOCOL] = {"protocol"},
    [DEVICE] = {"device", "DEVICE", -7},
    [ADDRESS] = {"address"},
    [ENTRY_STATE] = {"entry_state"},
    [STATE] = {"state"},
    [QUEUE] = {"queue"},
    [COMMAND_ID] = {"command_id"},
    [NSID] = {"nsid"},
    [DIRECTION] = {"direction"},
    [CDB] = {"cdb"},
    [OPCODE] = {"opcode"},
    [NAME] = {"name", "COMMAND", -17},
    [LBA] = {"lba", "LBA", 10},
    [BLOCKS] = {"blocks"},
    [BYTES] = {"bytes", "BYTES", 7},
    [BUFFER] = {"buffer"},
    [GOOD_BYTES] = {"good_bytes"},
    [RESIDUE] = {"residue"},
    [PASSTHROUGH] = {"passthrough"},
    [ENTRY] = {"entry_ns"},
    [DISPATCH] = {"dispatch_ns"},
    [DONE] = {"done_ns"},
    [COMPLETE] = {"complete_ns"},
    [TOTAL_TIME] = {"total_ns", "TOTAL_MS", 8},
    [STATUS] = {"status", "STATUS", -6},
    [STATUS_CODE] = {"status_code"},
    [HOST_STATUS] = {"host_status"},
    [SENSE_KEY] = {"sense.key"},
    [SENSE_ASC] = {"sense.asc"},
    [SENSE_ASCQ] = {"sense.ascq"},
    [SENSE_TEXT] = {"sense_text"},
    [TIMED_OUT] = {"timed_out"},
    [RETRIES] = {"retries"},
    [REFUSALS] = {"refusals"},
    [RECOVERIES] = {"recoveries"},
    [ATTEMPTS] = {"attempts", .write_json = write_attempts},
    [CALLS] = {"calls", .write_json = write_calls},
    [COMPLETION] = {"completion"},
    [INFERRED] = {"inferred"},
    [SUMMARY] = {NULL, "DETAIL", .write_text = write_summary},
};

void command_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, columns, COLUMN_COUNT);
}

static struct cell cell_name(const struct names *names, unsigned value)
{
    return cell_string(value ? name_of(names, value) : NULL);
}

static struct cell cell_bytes(uint32_t bytes)
{
    return cell_observed(CELL_UNSIGNED, bytes != NO_BYTES, bytes);
}

/* What the cells point to. */
struct words {
    struct short_text name;
    struct short_text status;
    struct short_text host_status;
    struct phrase address;
    struct phrase sense;
};

static void fill_scsi(struct cell *cells, struct words *words, const struct driver_command *command,
                      const struct attempt *answer)
{
    words->address = command_address(command);
    cells[ADDRESS] = cell_string(words->address.text);
    cells[ENTRY_STATE] = cell_name(&scsi_state_names, command->scsi.entry_state);
    cells[STATE] = cell_name(&scsi_state_names, command->scsi.state);
    cells[CDB] = cell_cdb(&command->cdb);
    cells[OPCODE] = cell_observed(CELL_UNSIGNED, command->cdb.length, command->cdb.bytes[0]);
    cells[BUFFER] = cell_id(command->scsi.buffer);
    if (!answer)
        return;
    words->host_status = host_status_name(answer->scsi.host_status);
    cells[STATUS_CODE] = cell_number(CELL_UNSIGNED, answer->scsi.status);
    cells[HOST_STATUS] = cell_string(words->host_status.text);
    if (!answer->has_sense)
        return;
    words->sense = phrase_sense(&answer->scsi);
    cells[SENSE_KEY] = cell_number(CELL_UNSIGNED, answer->scsi.sense_key);
    cells[SENSE_ASC] = cell_number(CELL_UNSIGNED, answer->scsi.asc);
    cells[SENSE_ASCQ] = cell_number(CELL_UNSIGNED, answer->scsi.ascq);
    cells[SENSE_TEXT] = cell_string(words->sense.text);
}

static void fill_nvme(struct cell *cells, const struct driver_command *command,
                      const struct attempt *answer)
{
    if (answer)
        cells[STATUS_CODE] = cell_number(CELL_UNSIGNED, answer->nvme_status & NVME_STATUS_CODE);
    if (!command->has_address)
        return;
    cells[QUEUE] = cell_number(CELL_UNSIGNED, command->setup.queue);
    cells[COMMAND_ID] = cell_number(CELL_UNSIGNED, command->setup.command_id);
    cells[NSID] = cell_number(CELL_UNSIGNED, command->setup.nsid);
    cells[OPCODE] = cell_number(CELL_UNSIGNED, command->setup.opcode);
}

void command_table_write(struct table *table, const struct driver_command *command,
                         const struct io_links *links, uint64_t now_ns)
{
    const struct attempt *last = last_attempt(command);
    const struct attempt *answer = last && last->end == ATTEMPT_DONE ? last : NULL;
    const struct thread *sender = command->sender;
    struct block_range range = command_range(command);
    struct words words = {command_type_name(command_type_of(command)), command_status(command)};
    struct cell cells[COLUMN_COUNT] = {
        [ID] = cell_id(command->id),
        [IO] = cell_id(command->io_id),
        [TIME] = cell_time(CELL_MOMENT, command->first_ns),
        [PID] = cell_id(sender ? sender->process->pid : 0),
        [COMM] = cell_string(sender ? sender->comm : NULL),
        [PROTOCOL] = cell_string(protocol_name(command->protocol)),
        [DEVICE] = cell_string(command->device->name),
        [DIRECTION] = cell_name(&data_direction_names, command_direction(command)),
        [NAME] = cell_string(words.name.text),
        [LBA] = cell_observed(CELL_UNSIGNED, range.is_known, range.lba),
        [BLOCKS] = cell_observed(CELL_UNSIGNED, range.is_known, range.blocks),
        [BYTES] = cell_bytes(command->bytes),
        [GOOD_BYTES] = cell_bytes(command->good_bytes),
        [RESIDUE] = cell_bytes(command->residue),
        [PASSTHROUGH] = cell_number(CELL_BOOL, command->is_passthrough),
        [ENTRY] = cell_time(CELL_MOMENT, command->entry_ns),
        [DISPATCH] = cell_time(CELL_MOMENT, last ? command->attempts[0].dispatch_ns : NO_TIME),
        [DONE] = cell_time(CELL_MOMENT, answer ? answer->end_ns : NO_TIME),
        [COMPLETE] = cell_time(CELL_MOMENT, command->complete_ns),
        [TOTAL_TIME] = cell_time(CELL_MILLISECONDS, command_latency_ns(command, now_ns)),
        [STATUS] = cell_string(words.status.text),
        [TIMED_OUT] = cell_number(CELL_BOOL, command->timeouts > 0),
        [RETRIES] = cell_number(CELL_UNSIGNED, command->retries),
        [REFUSALS] = cell_number(CELL_UNSIGNED, command->refusals),
        [RECOVERIES] = cell_number(CELL_UNSIGNED, command->recoveries),
        [ATTEMPTS] = cell_nested(command),
        [CALLS] = cell_nested(links),
        [COMPLETION] = cell_string(name_of(&completion_names, command->completion)),
        [INFERRED] = cell_number(CELL_BOOL, command->inferred),
        [SUMMARY] = cell_nested(command),
    };

    /* Every row has every field, whatever its protocol. */
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (cells[i].type == CELL_ABSENT)
            cells[i] = cell_null();
    if (command->protocol == PROTOCOL_SCSI)
        fill_scsi(cells, &words, command, answer);
    else
        fill_nvme(cells, command, answer);
    table_write_row(table, cells);
}
