#include "import/blktrace/blkparse.h"

#include "import/blktrace/block_line.h"
#include "import/blktrace/sequence.h"

enum {
    MAX_PREFIX_BYTES = 128
};

static bool find_action(struct scan word, enum event_kind *kind)
{
    /* The names are those of ftrace's blk tracer with the option `verbose`. */
    static const struct {
        char letters[3];
        const char *name;
        enum event_kind kind;
    } actions[] = {
        {"Q", "queue", EVENT_BLOCK_QUEUE},
        {"G", "getrq", EVENT_BLOCK_GET_REQUEST},
        {"D", "issue", EVENT_BLOCK_ISSUE},
        {"C", "complete", EVENT_BLOCK_COMPLETE},
        {"I", "insert", EVENT_BLOCK_INSERT},
        {"P", "plug", EVENT_BLOCK_PLUG},
        {"U", "unplug_io", EVENT_BLOCK_UNPLUG},
        {"A", "remap", EVENT_BLOCK_REMAP},
        {"M", "backmerge", EVENT_BLOCK_BACK_MERGE},
        {"F", "frontmerge", EVENT_BLOCK_FRONT_MERGE},
        {"X", "split", EVENT_BLOCK_SPLIT},
        {"R", "requeue", EVENT_BLOCK_REQUEUE},
        {"UT", "unplug_timer", EVENT_BLOCK_UNPLUG_ON_SLEEP},
        {"T", "T", EVENT_BLOCK_UNPLUG_ON_SLEEP},
        {"m", "message", EVENT_NONE},
        {"S", "sleeprq", EVENT_NONE},
        {"B", "bounce", EVENT_NONE},
        {"ZP", "ZP", EVENT_NONE},
        {"ZU", "ZU", EVENT_NONE},
    };

    for (size_t i = 0; i < ARRAY_SIZE(actions) && scan_size(word); i++) {
        if (scan_size(word) > 2
                ? scan_is(word, actions[i].name)
                : *word.next == actions[i].letters[0] && scan_is(word, actions[i].letters)) {
            *kind = actions[i].kind;
            return true;
        }
    }
    return false;
}

/* A cgroup may come first, as "1,0" or as a path. */
static bool scan_kind(struct scan *text, enum event_kind *kind)
{
    struct scan word = scan_word(text);

    if (scan_size(word) && (memchr("/<", *word.next, 2) || memchr(word.next, ',', scan_size(word))))
        word = scan_word(text);
    return find_action(word, kind);
}

/* `blkparse -t` adds the time since the step before, as "(  1234)". A command is "(12 00 ..)". */
static bool skip_parentheses(struct scan *text)
{
    return !scan_text(text, "(") || scan_until(text, ")", NULL);
}

/*
 * With no range, a lone number is a sector in a completion and a passthrough command's size
 * elsewhere. Without that too, it is a passthrough command's completion, or else a flush.
 */
static bool scan_extent(struct scan *text, struct block_line *line, bool ends)
{
    struct block_event *block = &line->block;
    uint64_t number;

    if (block_scan_range(text, block))
        return skip_parentheses(text);

    bool has_number = scan_decimal(text, &number);

    if (has_number && ends) {
        block->sector = number;
    } else if (has_number || ends || (block->op == OP_OTHER && !(block->flags & BLOCK_PREFLUSH))) {
        block_make_passthrough(block);
        block->bytes = has_number ? (uint32_t)number : 0;
    }
    return skip_parentheses(text);
}

static bool scan_details(struct scan *text, struct block_line *line)
{
    struct block_event *block = &line->block;

    switch (line->kind) {
    case EVENT_BLOCK_COMPLETE:
    case EVENT_BLOCK_REQUEUE:
        return scan_extent(text, line, true) && block_scan_error(text, block);
    case EVENT_BLOCK_PLUG:
        *block = (struct block_event){.device = block->device};
        return block_scan_bracketed(text, &line->comm);
    case EVENT_BLOCK_UNPLUG:
    case EVENT_BLOCK_UNPLUG_ON_SLEEP:
        *block = (struct block_event){.device = block->device};
        return block_scan_bracketed(text, &line->comm) && scan_u32(text, &block->depth);
    case EVENT_BLOCK_REMAP:
        return block_scan_range(text, block) && block_scan_origin(text, block);
    case EVENT_BLOCK_SPLIT:
        return scan_decimal(text, &block->sector) && scan_text(text, "/") &&
               scan_decimal(text, &block->rest_sector) && block_scan_bracketed(text, &line->comm);
    default:
        return scan_extent(text, line, false) && block_scan_bracketed(text, &line->comm);
    }
}

/*
 * People annotate the lines that they paste, after a blank and anything but a digit, and
 * emphasise them in Markdown or HTML.
 */
static bool is_remark(struct scan text)
{
    if (scan_done(text) || memchr("*`<", *text.next, 3))
        return true;
    return is_blank(*text.next) && !is_digit(*scan_word(&text).next);
}

bool blkparse_scan_action(struct scan text, struct block_line *line)
{
    if (!scan_kind(&text, &line->kind) || !block_scan_operation(&text, &line->block))
        return false;
    return line->kind == EVENT_NONE || (scan_details(&text, line) && is_remark(text));
}

bool blkparse_scan_start(struct scan text, struct blkparse_line *line)
{
    line->number = 0;
    if (!scan_device(&text, &line->device) || !scan_u32(&text, &line->cpu) ||
        line->cpu >= MAX_IMPORTED_CPUS ||
        !(scan_seconds(&text, &line->time_ns) ||
          (scan_u32(&text, &line->number) && scan_seconds(&text, &line->time_ns))) ||
        !scan_u32(&text, &line->thread))
        return false;
    line->rest = text;
    return true;
}

bool blkparse_find_start(struct scan text, struct blkparse_line *line)
{
    const char *limit = text.next + MIN(scan_size(text), MAX_PREFIX_BYTES);

    for (const char *comma = text.next; (comma = memchr(comma, ',', (size_t)(limit - comma)));
         comma++) {
        struct scan found = {comma, text.end};

        while (found.next > text.next && is_digit(found.next[-1]))
            found.next--;
        if (blkparse_scan_start(found, line))
            return true;
    }
    return false;
}

struct jump {
    uint32_t skipped;
    uint64_t since_ns;
    bool interrupted;
};

/*
 * Two things look like a jump and are none: a remap is numbered with its disk but may be shown
 * under a partition, and the first kernels numbered all CPUs as one. False when there are too many
 * sequences.
 */
static bool follow_numbers(struct map *sequences, const struct blkparse_line *line,
                           enum event_kind kind, uint64_t interruptions, struct jump *jump)
{
    struct sequence *own = sequence_find(sequences, sequence_key(line->device, line->cpu));
    struct sequence *of_device = sequence_find(sequences, sequence_key(line->device, UINT32_MAX));
    struct sequence *remaps = sequence_find(sequences, sequence_key(UINT32_MAX, line->cpu));

    *jump = (struct jump){0};
    if (!own || !of_device || !remaps)
        return false;
    remaps->number += line->number && kind == EVENT_BLOCK_REMAP;
    if (!line->number || kind == EVENT_BLOCK_REMAP)
        return true;
    *jump = (struct jump){sequence_skipped(own, line->number), own->time_ns,
                          own->interruptions != interruptions};
    jump->skipped -= MIN(jump->skipped, remaps->number - own->excused);
    if (of_device->number + 1 == line->number)
        jump->skipped = 0;
    own->number = of_device->number = line->number;
    own->time_ns = line->time_ns;
    own->excused = remaps->number;
    own->interruptions = interruptions;
    return true;
}

void blkparse_survey_add(struct blkparse_survey *survey, const struct blkparse_line *line)
{
    struct scan rest = line->rest;
    enum event_kind kind;
    struct jump jump;

    /* The rest may be on the next line. */
    if (!scan_kind(&rest, &kind) || !follow_numbers(&survey->sequences, line, kind, 0, &jump))
        return;
    survey->events++;
    survey->jumps += jump.skipped > 0;
    survey->queues |= kind == EVENT_BLOCK_QUEUE;
}

bool blkparse_survey_finish(struct blkparse_survey *survey)
{
    const unsigned lines_per_loss = 50;
    uint64_t jumps = survey->jumps;

    map_free_with_values(&survey->sequences);
    return jumps && (!survey->queues || (jumps > 1 && jumps * lines_per_loss > survey->events));
}

bool blkparse_add(struct blkparse *blkparse, const struct blkparse_line *line,
                  struct window *window)
{
    struct block_line action = {.block.device = line->device};
    struct jump jump;

    if (!blkparse_scan_action(line->rest, &action))
        return false;
    if (!follow_numbers(&blkparse->sequences, line, action.kind, blkparse->interruptions, &jump))
        sequence_refuse(window);
    window->marks_gaps = line->number && !blkparse->filtered;
    if (jump.skipped && !blkparse->filtered)
        window_gap(window, jump.interrupted ? LOSS_DAMAGE : LOSS_RING_FULL, jump.since_ns,
                   line->time_ns, jump.skipped,
                   jump.interrupted ? LINES_ARE_MISSING : "or lines were deleted from the text");
    if (action.kind == EVENT_NONE) {
        blkparse->passed_over += line->number != 0;
        return true;
    }
    blkparse->events++;
    blkparse->cpus = MAX(blkparse->cpus, line->cpu + 1);
    block_line_add(&action, window, line->time_ns, line->thread, line->cpu);
    return true;
}

/* `blkparse -s` heads each program's figures with "name (pid)", or "name (pid, ...)". */
static bool is_program_heading(struct scan text)
{
    const char *open = memrchr(text.next, '(', scan_size(text));
    uint32_t pid;

    if (!open || open - text.next > COMM_SIZE)
        return false;
    text.next = open + 1;
    return scan_u32(&text, &pid) && (scan_is(text, ")") || scan_is(text, ", ...)"));
}

bool blkparse_is_summary(struct scan text)
{
    static const char *const starts[] = {
        "Reads ", "Read ", "PC Read",     "IO unplugs:",      "Throughput (",   "Events (",
        "Skips:", "Total", "Input file ", "Allocation wait:", "Dispatch wait:", "Completion wait:",
    };
    uint32_t cpu;

    if (is_program_heading(text))
        return true;
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
        if (scan_text(&text, starts[i]))
            return true;
    return scan_text(&text, "CPU") && scan_u32(&text, &cpu) &&
           (scan_text(&text, "(") || scan_text(&text, ": "));
}

void blkparse_finish(const struct blkparse *blkparse, struct window *window)
{
    if (blkparse->filtered)
        window_notice(window, "the lines' sequence numbers jump so often that they were taken to "
                              "be filtered, and dropped events cannot be counted");
    if (blkparse->passed_over)
        window_notice(window, "%s passed over: sleeps for a request (S), bounces (B) or zone plugs",
                      format_counted(blkparse->passed_over, "line was", "lines were").text);
}

void blkparse_free(struct blkparse *blkparse)
{
    map_free_with_values(&blkparse->sequences);
}
