#include "output/call_tree.h"

#include <inttypes.h>

#include "analysis/io_timing.h"
#include "analysis/phrases.h"
#include "output/terminal.h"

enum {
    TIMELINE_WIDTH = 16,
    MAX_DEPTH = 24,
    MAX_TOP_BIOS = 100, /* in each part of the tree */
};

struct tree {
    struct writer *out;
    uint64_t start_ns;
    uint64_t length_ns; /* of the timeline */
    uint64_t now_ns;
};

/* Where a line hangs. Bit n of `continuing` says that more lines follow at depth n. */
struct branch {
    unsigned depth;
    uint32_t continuing;
};

/* Waiting from `from_ns`, and on the device from `issue_ns`, which may be NO_TIME. */
struct span {
    uint64_t from_ns;
    uint64_t issue_ns;
    uint64_t to_ns;
};

static struct branch branch_below(struct branch parent, bool more_follow)
{
    return (struct branch){parent.depth + 1,
                           parent.continuing | (uint32_t)more_follow << (parent.depth + 1)};
}

static unsigned timeline_cell(const struct tree *tree, uint64_t time_ns)
{
    double share =
        time_ns > tree->start_ns ? (double)(time_ns - tree->start_ns) / (double)tree->length_ns : 0;

    return (unsigned)MIN(share * TIMELINE_WIDTH, TIMELINE_WIDTH - 1);
}

static void print_timeline(const struct tree *tree, struct span span)
{
    struct writer *out = tree->out;
    unsigned first = timeline_cell(tree, span.from_ns);
    unsigned issued =
        span.issue_ns == NO_TIME ? TIMELINE_WIDTH : timeline_cell(tree, span.issue_ns);
    unsigned last = timeline_cell(tree, span.to_ns);

    for (unsigned cell = 0; cell < TIMELINE_WIDTH; cell++) {
        if (cell < first || cell > last)
            write_literal(out, out->unicode ? "·" : ".");
        else if (cell < issued)
            write_literal(out, out->unicode ? "░" : "-");
        else
            write_literal(out, out->unicode ? "█" : "#");
    }
}

static void print_branch(struct writer *out, struct branch branch)
{
    static const char *const pieces[2][4] = {{"  ", "| ", "`-", "|-"}, {"  ", "│ ", "└ ", "├ "}};

    for (unsigned depth = 1; depth <= branch.depth; depth++)
        write_literal(
            out,
            pieces[out->unicode][2 * (depth == branch.depth) + (branch.continuing >> depth & 1)]);
}

/* Writes a line up to its label. */
static void begin_line(const struct tree *tree, struct branch branch, struct span span)
{
    struct writer *out = tree->out;

    if (span.from_ns == NO_TIME) {
        write_spaces(out, 20 + TIMELINE_WIDTH + 2);
    } else {
        bool early = span.from_ns < tree->start_ns;
        struct short_text offset =
            format_duration(early ? tree->start_ns - span.from_ns : span.from_ns - tree->start_ns);

        span.to_ns = MAX(span.to_ns == NO_TIME ? tree->now_ns : span.to_ns, span.from_ns);
        print(out, "%*s%s %9s  ", (int)MAX(10 - (int)strlen(offset.text), 1), early ? "-" : "+",
              offset.text, format_duration(span.to_ns - span.from_ns).text);
        print_timeline(tree, span);
    }
    write_spaces(out, 2);
    print_branch(out, branch);
}

static void print_request(const struct tree *tree, struct branch branch, const struct bio *bio)
{
    uint64_t end_ns = bio->data_done_ns != NO_TIME ? bio->data_done_ns : bio->complete_ns;

    begin_line(tree, branch, (struct span){bio->issue_ns, bio->issue_ns, end_ns});
    print(tree->out, "request %" PRIu64 "%s", bio->io_id,
          bio->merge_ns != NO_TIME ? ", merged" : "");
    if (bio->requeues)
        print(tree->out, ", requeued %s", phrase_count(bio->requeues, "time", "times").text);
    write_char(tree->out, '\n');
}

static void print_flush(const struct tree *tree, struct branch branch,
                        const struct flush_leg *flush)
{
    begin_line(tree, branch, (struct span){flush->issue_ns, flush->issue_ns, flush->complete_ns});
    print_line(tree->out, "request %" PRIu64 ", cache flush", flush->io_id);
}

static void print_bio_label(struct writer *out, const struct bio *bio)
{
    const struct device *device =
        bio->bytes ? device_at_sector(bio->device, bio->sector) : bio->device;

    print(out, "%s: %s", device->name, name_of(&block_op_names, bio->op));
    if (bio->bytes)
        print(out, " %s at sector %" PRIu64, format_size(bio->bytes).text,
              bio->sector - device->start);
    if (bio->flags & BLOCK_FUA)
        print(out, ", FUA");
    if (bio->inferred)
        print(out, ", inferred");
    if (bio->error)
        print_styled(out, STYLE_BAD, " %s", error_name(bio->error).text);
    if (bio->completion != COMPLETION_DONE)
        print_styled(out, STYLE_BAD, " %s", name_of(&completion_names, bio->completion));
    write_char(out, '\n');
}

static void print_bio(const struct tree *tree, struct branch branch, const struct bio *bio)
{
    bool has_request =
        bio->io_id && bio->issue_ns != NO_TIME && !(bio->device->flags & DEVICE_BIO_BASED);
    const struct bio *child = branch.depth < MAX_DEPTH ? bio->first_child : NULL;
    bool flushes_after = bio->flushes[1].io_id;

    begin_line(tree, branch,
               (struct span){bio_first_seen_ns(bio), bio->issue_ns, bio->complete_ns});
    print_bio_label(tree->out, bio);
    if (bio->flushes[0].io_id)
        print_flush(tree, branch_below(branch, has_request || flushes_after || child),
                    &bio->flushes[0]);
    if (has_request)
        print_request(tree, branch_below(branch, flushes_after || child), bio);
    if (flushes_after)
        print_flush(tree, branch_below(branch, child), &bio->flushes[1]);
    for (; child; child = child->next_sibling)
        print_bio(tree, branch_below(branch, child->next_sibling), child);
}

static struct owner first_owner(const struct bio *bio)
{
    return bio->owner_count ? bio->owners[0] : (struct owner){.offset = NO_OFFSET};
}

/* Whether `next` carries on where `bio` left off: in one file, or with the same kind of block. */
static bool continues_range(const struct bio *bio, const struct bio *next)
{
    struct owner first = first_owner(bio);
    struct owner second = first_owner(next);

    return bio->content == next->content && !bio->bytes == !next->bytes &&
           first.file == second.file && first.process == second.process &&
           (!first.file || first.offset == NO_OFFSET || second.offset == first.offset + bio->bytes);
}

static void print_range_label(struct writer *out, const struct bio *first, uint64_t bytes)
{
    struct owner owner = first_owner(first);

    if (!bytes)
        print(out, "cache flush");
    else if (owner.file && owner.file->path)
        print(out, "%s of %s", format_size(bytes).text, owner.file->path);
    else
        print(out, "%s of %s", format_size(bytes).text,
              first->content == CONTENT_UNKNOWN ? "blocks"
                                                : name_of(&io_content_names, first->content));
    if (owner.file && owner.offset != NO_OFFSET)
        print(out, " at %" PRIu64, owner.offset);
}

static void print_range(const struct tree *tree, struct branch branch, struct bio *const *bios,
                        size_t count, const struct process *caller)
{
    const struct process *owner = first_owner(bios[0]).process;
    struct span span = {NO_TIME, NO_TIME, 0};
    uint64_t bytes = 0;

    for (size_t i = 0; i < count; i++) {
        span.from_ns = MIN(span.from_ns, bio_first_seen_ns(bios[i]));
        span.issue_ns = MIN(span.issue_ns, bios[i]->issue_ns);
        span.to_ns = MAX(span.to_ns, bios[i]->complete_ns);
        bytes += bios[i]->bytes;
    }
    begin_line(tree, branch, span);
    print_range_label(tree->out, bios[0], bytes);
    if (owner && owner != caller)
        print(tree->out, ", for %s", phrase_process(owner).text);
    write_char(tree->out, '\n');
    for (size_t i = 0; i < count; i++)
        print_bio(tree, branch_below(branch, i + 1 < count), bios[i]);
}

static void print_ranges(const struct tree *tree, struct bio *const *bios, size_t count,
                         uint64_t dropped, const struct process *caller)
{
    const struct branch top = {0};
    size_t shown = MIN(count, MAX_TOP_BIOS);
    uint64_t hidden = count - shown + dropped;

    for (size_t first = 0, end; first < shown; first = end) {
        for (end = first + 1; end < shown && continues_range(bios[end - 1], bios[end]);)
            end++;
        print_range(tree, branch_below(top, end < shown || hidden), bios + first, end - first,
                    caller);
    }
    if (hidden) {
        begin_line(tree, branch_below(top, false), (struct span){NO_TIME});
        print_line(tree->out, "and %s", phrase_count(hidden, "more bio", "more bios").text);
    }
}

static void print_related(const struct tree *tree, const char *title, struct bio *const *bios,
                          size_t count, const struct process *caller)
{
    if (!count)
        return;
    begin_line(tree, (struct branch){0}, (struct span){NO_TIME});
    print_styled(tree->out, STYLE_BOLD, "%s", title);
    write_char(tree->out, '\n');
    print_ranges(tree, bios, count, 0, caller);
}

static uint64_t last_moment(const struct slow_call *slow, uint64_t now_ns)
{
    uint64_t last_ns = slow->call->end_ns;

    vec_for_each (bio, &slow->later)
        last_ns = MAX(last_ns, MIN((*bio)->complete_ns, now_ns));
    return last_ns;
}

void call_tree_print(struct writer *out, const struct slow_call *slow, uint64_t now_ns)
{
    const struct call *call = slow->call;
    const struct process *caller = call->thread->process;
    struct tree tree = {out, call->start_ns, MAX(last_moment(slow, now_ns) - call->start_ns, 1),
                        now_ns};

    write_char(out, '\n');
    if (!call->bios.count && !slow->awaited.count && !slow->later.count) {
        print_line(out, "    The trace ties no block I/O to this call.");
        return;
    }
    write_style(out, STYLE_DIM);
    print(out, "%10s %9s  ", "START", "TOOK");
    write_literal(out, out->unicode ? "░ waiting, █ on the device" : "- waiting, # on the device");
    write_style(out, STYLE_PLAIN);
    write_char(out, '\n');
    begin_line(&tree, (struct branch){0}, (struct span){call->start_ns, NO_TIME, call->end_ns});
    print_styled(out, STYLE_BOLD, "%s", name_of(&call_type_names, call->type));
    write_char(out, '\n');
    print_ranges(&tree, call->bios.items, call->bios.count, call->bios_dropped, caller);
    print_related(&tree, "I/O of others that it waited for", slow->awaited.items,
                  slow->awaited.count, caller);
    print_related(&tree, "I/O that carried its data later", slow->later.items, slow->later.count,
                  caller);
}
