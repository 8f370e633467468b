/*
 * Which predictor and coding this release uses for each field. A file states its own rules, so
 * these may change freely. A kind needs none: they only make frequent events smaller.
 *
 * Fields are named by their offset in struct event. An operand, or the key of `recall`, must have
 * an earlier predictor than the field that depends on it.
 */
#pragma once

#include "event/describe.h"
#include "event/schema.h"
#include "store/format/coding.h"

struct kind_rules {
    struct row_rule recall; /* the row that PREDICT_OBJECT reads */
    struct row_rule keep;   /* the row that `object_slot` is in */
    struct field_rule at[sizeof(struct event)];
};

enum object_table {
    TABLE_BIOS,
    TABLE_REQUESTS,
};

enum thread_slot {
    THREAD_FILE = SLOT_TIME + 1,
    THREAD_OFFSET, /* PREDICT_EXTENT needs it to follow the file */
    THREAD_BYTES,
    THREAD_BIO,
    THREAD_SYSCALL,
    THREAD_PAGE,
};

enum object_slot {
    OBJECT_SECTOR = 1,
    OBJECT_BYTES,
    OBJECT_DEVICE,
    OBJECT_OP,
    OBJECT_FLAGS,
    OBJECT_CALL_BYTES,
};

// clang-format off
#define AT(member) offsetof(struct event, member)
#define RULE(member, ...) .at[AT(member)] = {__VA_ARGS__}
#define FROM_THREAD(name) .predictor = PREDICT_THREAD, .slot = THREAD_##name
#define FROM_OBJECT(name) .predictor = PREDICT_OBJECT, .slot = OBJECT_##name
#define TO_THREAD(name) .thread_slot = THREAD_##name
#define TO_OBJECT(name) .object_slot = OBJECT_##name
#define NOWHERE(name)
#define IN_PAGES .shift = 12
#define SECTORS_IN_PAGES .shift = 3
#define STEP(member) RULE(member, .coding = CODING_NOISY)
#define BY_CALL {TABLE_REQUESTS, AT(call.request)}
#define BY_BIO {TABLE_BIOS, AT(block.bio)}
#define BY_REQUEST {TABLE_REQUESTS, AT(block.request)}

/* What stays the same from an I/O's queue event to its completion. */
#define SAME_IO(TO) \
    RULE(block.sector, FROM_OBJECT(SECTOR), SECTORS_IN_PAGES, TO(SECTOR)), \
    RULE(block.bytes, FROM_OBJECT(BYTES), IN_PAGES, TO(BYTES)), \
    RULE(block.device, FROM_OBJECT(DEVICE), TO(DEVICE)), \
    RULE(block.op, FROM_OBJECT(OP), TO(OP))
#define SAME_BIO .recall = BY_BIO, RULE(block.bio, FROM_THREAD(BIO)), SAME_IO(NOWHERE)

static const struct kind_rules kind_rules[EVENT_KIND_COUNT] = {
    [EVENT_CALL_ENTER] = {
        .keep = BY_CALL,
        RULE(call.file, FROM_THREAD(FILE), TO_THREAD(FILE)),
        RULE(call.offset, FROM_THREAD(OFFSET), IN_PAGES, TO_THREAD(OFFSET)),
        RULE(call.bytes, FROM_THREAD(BYTES), IN_PAGES, TO_THREAD(BYTES), TO_OBJECT(CALL_BYTES)),
    },
    [EVENT_BLOCK_ORIGIN] = {
        RULE(origin.bio, TO_THREAD(BIO)),
    },
    [EVENT_BLOCK_QUEUE] = {
        .keep = BY_BIO,
        RULE(block.bio, FROM_THREAD(BIO), TO_THREAD(BIO)),
        RULE(block.offset, FROM_THREAD(OFFSET), IN_PAGES, TO_THREAD(OFFSET)),
        RULE(block.bytes, FROM_THREAD(BYTES), IN_PAGES, TO_OBJECT(BYTES)),
        RULE(block.sector, .predictor = PREDICT_EXTENT, SECTORS_IN_PAGES, TO_OBJECT(SECTOR),
             .slot = THREAD_FILE, .operands = {AT(block.file), AT(block.offset)}),
        RULE(block.device, TO_OBJECT(DEVICE)),
        RULE(block.op, TO_OBJECT(OP)),
    },
    /* Only the queue event has BLOCK_DIRECT, so the flags are taken from here. */
    [EVENT_BLOCK_GET_REQUEST] = {SAME_BIO, .keep = BY_BIO, RULE(block.flags, TO_OBJECT(FLAGS))},
    [EVENT_BLOCK_BACK_MERGE] = {SAME_BIO},
    [EVENT_BLOCK_FRONT_MERGE] = {SAME_BIO},
    [EVENT_BLOCK_REMAP] = {SAME_BIO},
    [EVENT_BLOCK_INSERT] = {SAME_BIO, RULE(block.flags, FROM_OBJECT(FLAGS))},
    [EVENT_BLOCK_ISSUE] = {
        .recall = BY_BIO,
        .keep = BY_REQUEST,
        RULE(block.bio, FROM_THREAD(BIO)),
        RULE(block.flags, FROM_OBJECT(FLAGS), TO_OBJECT(FLAGS)),
        SAME_IO(TO_OBJECT),
    },
    [EVENT_BLOCK_COMPLETE] = {
        .recall = BY_REQUEST,
        RULE(block.flags, FROM_OBJECT(FLAGS)),
        SAME_IO(NOWHERE),
    },
    [EVENT_BLOCK_BIO_COMPLETE] = {.recall = BY_BIO, SAME_IO(NOWHERE)},
    [EVENT_WAIT] = {
        RULE(wait.runnable_ns, .coding = CODING_NOISY),
        RULE(wait.asleep_ns, .predictor = PREDICT_ELAPSED, .coding = CODING_NOISY,
             .operands = {AT(wait.runnable_ns)}),
    },
    [EVENT_CALL_EXIT] = {.recall = BY_CALL, RULE(call.result, FROM_OBJECT(CALL_BYTES))},
    [EVENT_DIRTY] = {
        RULE(dirty.file, FROM_THREAD(FILE)),
        RULE(dirty.offset, FROM_THREAD(OFFSET), IN_PAGES, TO_THREAD(OFFSET)),
    },
    [EVENT_SYSCALL_ENTER] = {
        RULE(syscall.syscall, FROM_THREAD(SYSCALL), .coding = CODING_PLAIN, TO_THREAD(SYSCALL)),
    },
    [EVENT_SYSCALL_EXIT] = {RULE(syscall.syscall, FROM_THREAD(SYSCALL))},
    [EVENT_SWITCH] = {RULE(sched.next, .coding = CODING_DICTIONARY)},
    [EVENT_WAKE] = {RULE(sched.target, .coding = CODING_DICTIONARY)},
    [EVENT_PAGE_FAULT] = {RULE(memory.address, FROM_THREAD(PAGE), IN_PAGES, TO_THREAD(PAGE))},

    /* These keep what a plain event needs that was too late to be a step. */
    [EVENT_FOLDED_REQUEST] = {
        .recall = BY_BIO,
        .keep = BY_REQUEST,
        RULE(block.bio, FROM_THREAD(BIO)),
        RULE(block.flags, TO_OBJECT(FLAGS)),
        SAME_IO(TO_OBJECT),
        STEP(folded_request.insert_ns),
        STEP(folded_request.issue_ns),
        STEP(folded_request.complete_ns),
    },
    [EVENT_FOLDED_ISSUE] = {
        .recall = BY_BIO,
        RULE(block.bio, FROM_THREAD(BIO)),
        SAME_IO(NOWHERE),
        STEP(folded_request.complete_ns),
    },
    [EVENT_FOLDED_CALL] = {
        .keep = {TABLE_REQUESTS, AT(call.api)}, /* zero, as is the request of a system call */
        RULE(call.file, FROM_THREAD(FILE), TO_THREAD(FILE)),
        RULE(call.offset, FROM_THREAD(OFFSET), IN_PAGES, TO_THREAD(OFFSET)),
        RULE(call.bytes, FROM_THREAD(BYTES), IN_PAGES, TO_THREAD(BYTES), TO_OBJECT(CALL_BYTES)),
        STEP(folded_call.leave_ns),
        STEP(folded_call.asleep_ns),
        STEP(folded_call.runnable_ns),
        STEP(folded_call.exit_ns),
    },
    [EVENT_FOLDED_SYSCALL] = {
        RULE(syscall.syscall, .coding = CODING_PLAIN),
        STEP(folded_syscall.exit_ns),
    },
    [EVENT_FOLDED_SCSI_ENTRY] = {STEP(folded_scsi_entry.cdb_ns)},
    [EVENT_FOLDED_SCSI_DISPATCH] = {
        STEP(folded_scsi_dispatch.done_ns),
        STEP(folded_scsi_dispatch.complete_ns),
    },
    [EVENT_FOLDED_NVME] = {STEP(folded_nvme.complete_ns)},
};
// clang-format on

/* One of this release's kinds. Given a constant one, the functions below reduce to constants. */
struct own_kind {
    enum event_kind id;
    const struct field *fields;
    unsigned field_count;
};

/* Declares `name` from the arguments of a KIND() in kinds.def. */
#define OWN_KIND(name_, id_, ...)                               \
    static const struct field name_##_fields[] = {__VA_ARGS__}; \
    const struct own_kind name_ = {EVENT_##id_, name_##_fields, \
                                   name_##_fields[0].name ? ARRAY_SIZE(name_##_fields) : 0}

/* Zero for the offset zero, which a rule has where it names no field. */
static ALWAYS_INLINE uint8_t own_field_at(struct own_kind kind, unsigned offset)
{
    uint8_t index = 0;

    UNROLLED
    for (unsigned i = 0; i < kind.field_count; i++)
        index = kind.fields[i].offset == offset ? (uint8_t)i : index;
    return index;
}

/* These two give rules as a file has them, with fields named by their index. */
static ALWAYS_INLINE struct row_rule own_row_rule(struct own_kind kind, struct row_rule rule)
{
    return (struct row_rule){rule.table, own_field_at(kind, rule.key)};
}

static ALWAYS_INLINE struct field_rule own_field_rule(struct own_kind kind, unsigned index)
{
    enum field_type type = kind.fields[index].type;
    struct field_rule rule = kind_rules[kind.id].at[kind.fields[index].offset];

    if (type >= FIELD_STRING)
        rule.coding = CODING_TEXT;
    else if (type == FIELD_DEVICE || type == FIELD_THREAD || type == FIELD_FILE)
        rule.coding = CODING_DICTIONARY;
    else if (type == FIELD_ENUM || type == FIELD_FLAGS)
        rule.coding = CODING_PLAIN;
    if (rule.predictor >= PREDICT_EXTENT) {
        rule.operands[0] = own_field_at(kind, rule.operands[0]);
        rule.operands[1] = own_field_at(kind, rule.operands[1]);
    }
    return rule;
}

/* The indexes of the fields in the order they are coded, four bits each from the lowest. */
static ALWAYS_INLINE uint64_t own_coding_order(struct own_kind kind)
{
    uint64_t order = 0;

    UNROLLED
    for (unsigned predictor = PREDICTOR_COUNT; predictor > 0; predictor--) {
        UNROLLED
        for (unsigned i = kind.field_count; i > 0; i--) {
            if (kind_rules[kind.id].at[kind.fields[i - 1].offset].predictor == predictor - 1)
                order = order << 4 | (i - 1);
        }
    }
    return order;
}

_Static_assert(MAX_FIELDS <= 16, "an index has four bits, and loops are unrolled so far");
