#include <endian.h>
#include <string.h>

#include "base/macros.h"
#include "event/protocols/scsi.h"

enum {
    VARIABLE_LENGTH = 0x7f,
    SERVICE_ACTION_BITS = 0x1f,
};

/* Where kinds of device differ, these are the names for disks. */
static const struct code opcodes[] = {
    {0x00, "TEST_UNIT_READY"},
    {0x01, "REWIND"},
    {0x03, "REQUEST_SENSE"},
    {0x04, "FORMAT_UNIT"},
    {0x05, "READ_BLOCK_LIMITS"},
    {0x07, "REASSIGN_BLOCKS"},
    {0x08, "READ_6"},
    {0x0a, "WRITE_6"},
    {0x0b, "SEEK_6"},
    {0x10, "WRITE_FILEMARKS"},
    {0x11, "SPACE"},
    {0x12, "INQUIRY"},
    {0x13, "VERIFY_6"},
    {0x15, "MODE_SELECT"},
    {0x16, "RESERVE"},
    {0x17, "RELEASE"},
    {0x19, "ERASE"},
    {0x1a, "MODE_SENSE"},
    {0x1b, "START_STOP_UNIT"},
    {0x1c, "RECEIVE_DIAGNOSTIC"},
    {0x1d, "SEND_DIAGNOSTIC"},
    {0x1e, "PREVENT_ALLOW_REMOVAL"},
    {0x23, "READ_FORMAT_CAPACITIES"},
    {0x25, "READ_CAPACITY"},
    {0x28, "READ_10"},
    {0x2a, "WRITE_10"},
    {0x2b, "SEEK_10"},
    {0x2e, "WRITE_VERIFY_10"},
    {0x2f, "VERIFY_10"},
    {0x34, "PRE_FETCH_10"},
    {0x35, "SYNCHRONIZE_CACHE"},
    {0x37, "READ_DEFECT_DATA_10"},
    {0x3b, "WRITE_BUFFER"},
    {0x3c, "READ_BUFFER"},
    {0x3e, "READ_LONG_10"},
    {0x3f, "WRITE_LONG_10"},
    {0x41, "WRITE_SAME_10"},
    {0x42, "UNMAP"},
    {0x43, "READ_TOC"},
    {0x46, "GET_CONFIGURATION"},
    {0x48, "SANITIZE"},
    {0x4a, "GET_EVENT_STATUS"},
    {0x4c, "LOG_SELECT"},
    {0x4d, "LOG_SENSE"},
    {0x51, "READ_DISC_INFORMATION"},
    {0x52, "READ_TRACK_INFORMATION"},
    {0x53, "RESERVE_TRACK"},
    {0x54, "SEND_OPC_INFORMATION"},
    {0x55, "MODE_SELECT_10"},
    {0x56, "RESERVE_10"},
    {0x57, "RELEASE_10"},
    {0x5a, "MODE_SENSE_10"},
    {0x5b, "CLOSE_TRACK_SESSION"},
    {0x5c, "READ_BUFFER_CAPACITY"},
    {0x5d, "SEND_CUE_SHEET"},
    {0x5e, "PERSISTENT_RESERVE_IN"},
    {0x5f, "PERSISTENT_RESERVE_OUT"},
    {0x7f, "VARIABLE_LENGTH"},
    {0x83, "THIRD_PARTY_COPY_OUT"},
    {0x84, "THIRD_PARTY_COPY_IN"},
    {0x85, "ATA_16"},
    {0x86, "ACCESS_CONTROL_IN"},
    {0x87, "ACCESS_CONTROL_OUT"},
    {0x88, "READ_16"},
    {0x89, "COMPARE_AND_WRITE"},
    {0x8a, "WRITE_16"},
    {0x8b, "ORWRITE_16"},
    {0x8c, "READ_ATTRIBUTE"},
    {0x8d, "WRITE_ATTRIBUTE"},
    {0x8e, "WRITE_VERIFY_16"},
    {0x8f, "VERIFY_16"},
    {0x90, "PRE_FETCH_16"},
    {0x91, "SYNCHRONIZE_CACHE_16"},
    {0x93, "WRITE_SAME_16"},
    {0x94, "ZONE_OUT"},
    {0x95, "ZONE_IN"},
    {0x9a, "WRITE_STREAM_16"},
    {0x9b, "READ_BUFFER_16"},
    {0x9c, "WRITE_ATOMIC_16"},
    {0x9e, "SERVICE_ACTION_IN_16"},
    {0x9f, "SERVICE_ACTION_OUT_16"},
    {0xa0, "REPORT_LUNS"},
    {0xa1, "ATA_12/BLANK"},
    {0xa2, "SECURITY_PROTOCOL_IN"},
    {0xa3, "MAINTENANCE_IN"},
    {0xa4, "MAINTENANCE_OUT"},
    {0xa5, "MOVE_MEDIUM"},
    {0xa8, "READ_12"},
    {0xaa, "WRITE_12"},
    {0xac, "GET_PERFORMANCE"},
    {0xad, "READ_DISC_STRUCTURE"},
    {0xae, "WRITE_VERIFY_12"},
    {0xaf, "VERIFY_12"},
    {0xb5, "SECURITY_PROTOCOL_OUT"},
    {0xb6, "SET_STREAMING"},
    {0xb7, "READ_DEFECT_DATA_12"},
    {0xb8, "READ_ELEMENT_STATUS"},
    {0xbb, "SET_CD_SPEED"},
    {0xbd, "MECHANISM_STATUS"},
    {0xbe, "READ_CD"},
};

static const struct code service_actions[] = {
    {0x7f09, "READ_32"},
    {0x7f0a, "VERIFY_32"},
    {0x7f0b, "WRITE_32"},
    {0x7f0c, "WRITE_VERIFY_32"},
    {0x7f0d, "WRITE_SAME_32"},
    {0x9401, "CLOSE_ZONE"},
    {0x9402, "FINISH_ZONE"},
    {0x9403, "OPEN_ZONE"},
    {0x9404, "RESET_WRITE_POINTER"},
    {0x9e10, "READ_CAPACITY_16"},
    {0x9e12, "GET_LBA_STATUS"},
    {0x9e16, "GET_STREAM_STATUS"},
    {0xa30a, "REPORT_TARGET_PORT_GROUPS"},
    {0xa30c, "REPORT_OPCODES"},
    {0xa30d, "REPORT_TASK_FUNCTIONS"},
    {0xa40a, "SET_TARGET_PORT_GROUPS"},
};

struct cdb cdb_of_event(const struct cdb_event *event)
{
    struct cdb cdb = {.length = MIN(event->length, sizeof(cdb.bytes))};

    for (size_t i = 0; i < CDB_WORDS; i++) {
        uint64_t word = htobe64(event->words[i]);

        memcpy(cdb.bytes + i * sizeof(word), &word, sizeof(word));
    }
    return cdb;
}

struct cdb_event cdb_to_event(const struct cdb *cdb, uint64_t request)
{
    struct cdb_event event = {request, .length = cdb->length};

    memcpy(event.words, cdb->bytes, cdb->length);
    for (size_t i = 0; i < CDB_WORDS; i++)
        event.words[i] = be64toh(event.words[i]);
    return event;
}

static const char *service_action_name(uint16_t operation)
{
    return code_name(&(struct codes){service_actions, ARRAY_SIZE(service_actions)}, operation);
}

uint16_t cdb_operation(const struct cdb *cdb)
{
    const uint8_t *bytes = cdb->bytes;
    uint16_t opcode = (uint16_t)(bytes[0] << 8);

    if (bytes[0] < VARIABLE_LENGTH || (bytes[0] == VARIABLE_LENGTH && bytes[8]))
        return opcode;

    uint16_t operation =
        opcode | (bytes[0] == VARIABLE_LENGTH ? bytes[9] : bytes[1] & SERVICE_ACTION_BITS);

    return service_action_name(operation) ? operation : opcode;
}

const char *scsi_operation_name(uint16_t operation)
{
    if (operation & UINT8_MAX)
        return service_action_name(operation);
    return code_name(&(struct codes){opcodes, ARRAY_SIZE(opcodes)}, operation >> 8);
}

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;

    while (size--)
        value = value << 8 | *bytes++;
    return value;
}

static struct block_range range_at(const struct cdb *cdb, size_t lba_at, size_t lba_size,
                                   size_t blocks_at, size_t blocks_size)
{
    if (cdb->length < blocks_at + blocks_size)
        return (struct block_range){0};
    return (struct block_range){big_endian(cdb->bytes + lba_at, lba_size),
                                (uint32_t)big_endian(cdb->bytes + blocks_at, blocks_size), true};
}

static struct block_range short_range(const struct cdb *cdb)
{
    struct block_range range = range_at(cdb, 1, 3, 4, 1);

    range.lba &= 0x1fffff;
    range.blocks = range.blocks ? range.blocks : 256;
    return range;
}

struct block_range cdb_range(const struct cdb *cdb)
{
    switch (cdb->bytes[0]) {
    case 0x08:
    case 0x0a:
        return short_range(cdb);
    case 0x28:
    case 0x2a:
    case 0x2e:
    case 0x2f:
    case 0x41:
        return range_at(cdb, 2, 4, 7, 2);
    case 0xa8:
    case 0xaa:
    case 0xae:
    case 0xaf:
        return range_at(cdb, 2, 4, 6, 4);
    case 0x88:
    case 0x8a:
    case 0x8b:
    case 0x8e:
    case 0x8f:
    case 0x93:
        return range_at(cdb, 2, 8, 10, 4);
    case 0x89:
        return range_at(cdb, 2, 8, 13, 1);
    case 0x9a:
    case 0x9c:
        return range_at(cdb, 2, 8, 12, 2);
    case 0xbe:
        return range_at(cdb, 2, 4, 6, 3);
    case VARIABLE_LENGTH:
        if (cdb_operation(cdb) & UINT8_MAX)
            return range_at(cdb, 12, 8, 28, 4);
        return (struct block_range){0};
    default:
        return (struct block_range){0};
    }
}
