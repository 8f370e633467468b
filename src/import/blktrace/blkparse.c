#include "import/blktrace/blkparse.h"

#include "import/blktrace/block_line.h"
#include "import/blktrace/sequence.h"
#include "import/input/lines.h"

enum {
    MAX_PREFIX_BYTES = 128
};

struct blkparse_line {
    uint32_t cpu;
    uint32_t number; /* zero for a message, and in the kernel's imitation of the format */
    uint64_t time_ns;
    uint32_t thread;
    struct block_line action;
};

static bool scan_kind(struct scan *text, enum event_kind *kind)
{
    static const struct {
        char letters[3];
        enum event_kind kind;
    } actions[] = {
        {"Q", EVENT_BLOCK_QUEUE},
        {"G", EVENT_BLOCK_GET_REQUEST},
        {"D", EVENT_BLOCK_ISSUE},
        {"C", EVENT_BLOCK_COMPLETE},
        {"I", EVENT_BLOCK_INSERT},
        {"P", EVENT_BLOCK_PLUG},
        {"U", EVENT_BLOCK_UNPLUG},
        {"A", EVENT_BLOCK_REMAP},
        {"M", EVENT_BLOCK_BACK_MERGE},
        {"F", EVENT_BLOCK_FRONT_MERGE},
        {"X", EVENT_BLOCK_SPLIT},
        {"R", EVENT_BLOCK_REQUEUE},
        {"UT", EVENT_BLOCK_UNPLUG_ON_SLEEP},
        {"T", EVENT_BLOCK_UNPLUG_ON_SLEEP},
        {"m", EVENT_NONE},
        {"S", EVENT_NONE},
        {"B", EVENT_NONE},
        {"ZP", EVENT_NONE},
        {"ZU", EVENT_NONE},
    };
    struct scan word = scan_word(text);

    for (size_t i = 0; i < ARRAY_SIZE(actions) && scan_size(word); i++) {
        if (*word.next == actions[i].letters[0] && scan_is(word, actions[i].letters)) {
            *kind = actions[i].kind;
            return true;
        }
    }
    return false;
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
 * emphasise them in Markdown.
 */
static bool is_remark(struct scan text)
{
    if (scan_done(text) || *text.next == '*' || *text.next == '`')
        return true;
    return is_blank(*text.next) && !is_digit(*scan_word(&text).next);
}

bool blkparse_scan_action(struct scan text, struct block_line *line)
{
    if (!scan_kind(&text, &line->kind) || !block_scan_operation(&text, &line->block))
        return false;
    return line->kind == EVENT_NONE || (scan_details(&text, line) && is_remark(text));
}

static bool scan_header(struct scan *text, struct blkparse_line *line)
{
    *line = (struct blkparse_line){0};
    return scan_device(text, &line->action.block.device) && scan_u32(text, &line->cpu) &&
           line->cpu < MAX_IMPORTED_CPUS &&
           (scan_seconds(text, &line->time_ns) ||
            (scan_u32(text, &line->number) && scan_seconds(text, &line->time_ns))) &&
           scan_u32(text, &line->thread);
}

bool blkparse_find_line(struct scan *text)
{
    const char *limit = text->next + MIN(scan_size(*text), MAX_PREFIX_BYTES);
    struct blkparse_line line;

    for (const char *comma = text->next; (comma = memchr(comma, ',', (size_t)(limit - comma)));
         comma++) {
        struct scan found = {comma, text->end};

        while (found.next > text->next && is_digit(found.next[-1]))
            found.next--;

        struct scan rest = found;

        if (scan_header(&rest, &line)) {
            *text = found;
            return true;
        }
    }
    return false;
}

/*
 * How many numbers the line skips. Two things look like a jump and are none: a remap is numbered
 * with its disk but may be shown under a partition, and the first kernels numbered all CPUs as one.
 */
static uint32_t follow_numbers(struct map *sequences, const struct blkparse_line *line,
                               struct window *window, uint64_t *since_ns)
{
    uint32_t device = line->action.block.device;
    struct sequence *own = sequence_find(sequences, window, sequence_key(device, line->cpu));
    struct sequence *of_device = sequence_find(sequences, window, sequence_key(device, UINT32_MAX));
    struct sequence *remaps = sequence_find(sequences, window, sequence_key(UINT32_MAX, line->cpu));

    if (!own || !of_device || !remaps || !line->number)
        return 0;
    if (line->action.kind == EVENT_BLOCK_REMAP) {
        remaps->number++;
        return 0;
    }

    uint32_t skipped = sequence_skipped(own, line->number);

    skipped -= MIN(skipped, remaps->number - own->excused);
    if (of_device->number + 1 == line->number)
        skipped = 0;
    *since_ns = own->time_ns;
    own->number = of_device->number = line->number;
    own->time_ns = line->time_ns;
    own->excused = remaps->number;
    return skipped;
}

void blkparse_survey(struct blkparse *blkparse, const struct stream *stream, struct window *window)
{
    const unsigned lines_per_loss = 50;
    struct stream sample = {.next = stream->next, .end = stream->end, .ended = true};
    struct lines lines = {.stream = &sample};
    struct map sequences = {0};
    struct blkparse_line line;
    struct error ignored;
    uint64_t events = 0, jumps = 0, since_ns;
    bool queues = false;

    for (struct scan text; lines_next(&lines, &text, &ignored) > 0;) {
        /* The rest may be on the next line. */
        if (!blkparse_find_line(&text) || !scan_header(&text, &line) ||
            !scan_kind(&text, &line.action.kind))
            continue;
        events++;
        jumps += follow_numbers(&sequences, &line, window, &since_ns) > 0;
        queues |= line.action.kind == EVENT_BLOCK_QUEUE;
    }
    blkparse->filtered = jumps && (!queues || (jumps > 1 && jumps * lines_per_loss > events));
    map_free_with_values(&sequences);
    lines_free(&lines);
}

bool blkparse_read_line(struct blkparse *blkparse, struct scan text, struct window *window)
{
    struct blkparse_line line;
    uint64_t since_ns = 0;

    if (!scan_header(&text, &line) || !blkparse_scan_action(text, &line.action))
        return false;

    uint32_t skipped = follow_numbers(&blkparse->sequences, &line, window, &since_ns);

    window->marks_gaps = line.number && !blkparse->filtered;
    if (skipped && !blkparse->filtered)
        window_gap(window, LOSS_RING_FULL, since_ns, line.time_ns, skipped, "blktrace events");
    if (line.action.kind == EVENT_NONE) {
        blkparse->passed_over += line.number != 0;
        return true;
    }
    blkparse->events++;
    blkparse->cpus = MAX(blkparse->cpus, line.cpu + 1);
    block_line_add(&line.action, window, line.time_ns, line.thread, line.cpu);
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
        window_notice(window,
                      "%s %s passed over: sleeps for a request (S), bounces (B) "
                      "or zone plugs",
                      format_count(blkparse->passed_over).text,
                      blkparse->passed_over == 1 ? "line was" : "lines were");
}

void blkparse_free(struct blkparse *blkparse)
{
    map_free_with_values(&blkparse->sequences);
}
