/* Decides the tree's lines, for every printer of it. */
#include "output/why/call_tree.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "select/io_timing.h"
#include "stats/ranking.h"
#include "wording/command_words.h"

enum {
    MAX_DEPTH = 24,
    MOST_KEPT = 100,  /* bios among siblings */
    MAX_COMMANDS = 8, /* of one request */
    MAX_ATTEMPTS_SHOWN = 8,
};

struct tree {
    tree_visitor *visit;
    void *context;
    uint64_t now_ns;
    const struct process *caller;
    size_t kept;           /* how many bios among siblings are drawn; the rest are folded */
    struct tree_line line; /* the one being put together */
};

static struct branch branch_below(struct branch parent, bool more_follow)
{
    return (struct branch){parent.depth + 1,
                           parent.continuing | (uint32_t)more_follow << (parent.depth + 1)};
}

static void begin_line(struct tree *tree, struct branch branch, struct tree_span span)
{
    struct tree_line *line = &tree->line;

    span.to_ns = MAX(span.to_ns == NO_TIME ? tree->now_ns : span.to_ns, span.from_ns);
    line->branch = branch;
    line->span = span;
    line->is_flush = false;
    line->label[0] = line->trouble[0] = '\0';
}

static void add_trouble(struct tree *tree, const char *words)
{
    text_add_item(tree->line.trouble, sizeof(tree->line.trouble), " ", words);
}

static void end_line(struct tree *tree)
{
    tree->visit(tree->context, &tree->line);
}

static void add_outcome(struct tree *tree, const struct driver_command *command,
                        const struct attempt *attempt)
{
    if (attempt->end == ATTEMPT_OPEN)
        add_trouble(tree, name_of(&completion_names, command->completion));
    else if (!attempt_is_good(attempt))
        add_trouble(tree, phrase_attempt(command, attempt).text);
}

/* Of many, the first few and the last. */
static void walk_attempts(struct tree *tree, struct branch parent,
                          const struct driver_command *command)
{
    for (uint32_t i = 0; i < command->attempt_count; i++) {
        const struct attempt *attempt = &command->attempts[i];
        bool is_last = i + 1 == command->attempt_count;
        uint64_t from_ns = MIN(attempt->dispatch_ns, attempt->end_ns);

        if (i + 1 >= MAX_ATTEMPTS_SHOWN && !is_last)
            continue;
        begin_line(tree, branch_below(parent, !is_last),
                   (struct tree_span){from_ns, from_ns, attempt->end_ns});
        append(tree->line.label, "attempt %u", is_last ? command->retries + 1 : i + 1);
        add_outcome(tree, command, attempt);
        end_line(tree);
    }
}

static void walk_command(struct tree *tree, struct branch branch,
                         const struct driver_command *command, bool is_flush)
{
    struct short_text name = command_type_name(command_type_of(command));
    struct block_range range = command_range(command);
    const struct attempt *last = last_attempt(command);
    uint64_t latency_ns = command_latency_ns(command, tree->now_ns);

    begin_line(
        tree, branch,
        (struct tree_span){command->first_ns, last ? command->attempts->dispatch_ns : NO_TIME,
                           latency_ns == NO_TIME ? NO_TIME : command->first_ns + latency_ns});
    tree->line.is_flush = is_flush;
    append(tree->line.label, "%s %s", command->protocol == PROTOCOL_SCSI ? "SCSI" : "NVMe",
           name.text[0] ? name.text : "command");
    if (range.is_known)
        append(tree->line.label, ", LBA %" PRIu64 " + %u", range.lba, range.blocks);
    if (command_fell_short(command))
        append(tree->line.label, ", %s good", format_size(command->good_bytes).text);
    if (command->recoveries)
        append(tree->line.label, ", through the error handler");
    if (command->attempt_count == 1)
        add_outcome(tree, command, last);
    else if (!last)
        add_trouble(tree, command_failed(command) ? command_status(command).text : "not sent");
    if (!last && command->protocol == PROTOCOL_SCSI)
        append(tree->line.label, ", device %s",
               name_of(&scsi_state_names, command->scsi.entry_state));
    end_line(tree);
    if (command->attempt_count > 1)
        walk_attempts(tree, branch, command);
}

/* A request that completes in parts takes a command for each. `last` may be NULL. */
static void walk_commands(struct tree *tree, struct branch parent,
                          const struct driver_command *last, bool is_flush)
{
    const struct driver_command *commands[MAX_COMMANDS];
    size_t count = 0;

    for (; last && count < MAX_COMMANDS; last = last->earlier)
        if (last->id)
            commands[count++] = last;
    while (count--)
        walk_command(tree, branch_below(parent, count), commands[count], is_flush);
}

static void walk_request(struct tree *tree, struct branch branch, const struct bio *bio)
{
    uint64_t end_ns = bio->data_done_ns != NO_TIME ? bio->data_done_ns : bio->complete_ns;

    begin_line(tree, branch, (struct tree_span){bio->issue_ns, bio->issue_ns, end_ns});
    append(tree->line.label, "request %" PRIu64 "%s", bio->io_id,
           bio->merge_ns != NO_TIME ? ", merged" : "");
    if (bio->requeues)
        append(tree->line.label, ", requeued %s",
               format_counted(bio->requeues, "time", "times").text);
    end_line(tree);
    walk_commands(tree, branch, bio->commands[BIO_COMMAND_DATA], false);
}

static void walk_flush(struct tree *tree, struct branch branch, const struct bio *bio, size_t leg)
{
    const struct flush_leg *flush = &bio->flushes[leg];

    begin_line(tree, branch,
               (struct tree_span){flush->issue_ns, flush->issue_ns, flush->complete_ns});
    tree->line.is_flush = true;
    append(tree->line.label, "request %" PRIu64 ", cache flush", flush->io_id);
    end_line(tree);
    walk_commands(tree, branch, bio->commands[leg], true);
}

static void label_bio(struct tree *tree, const struct bio *bio)
{
    const struct device *device =
        bio->bytes ? device_at_sector(bio->device, bio->sector) : bio->device;

    append(tree->line.label, "%s: %s", device->name, name_of(&block_op_names, bio->op));
    if (bio->bytes)
        append(tree->line.label, " %s at sector %" PRIu64, format_size(bio->bytes).text,
               bio->sector - device->start);
    if (bio->flags & BLOCK_FUA)
        append(tree->line.label, ", FUA");
    if (bio->inferred)
        append(tree->line.label, ", inferred");
    if (bio->error)
        add_trouble(tree, error_name(bio->error).text);
    if (bio->completion != COMPLETION_DONE)
        add_trouble(tree, name_of(&completion_names, bio->completion));
}

static struct tree_span span_of_all(struct bio *const *bios, size_t count, uint64_t *bytes)
{
    struct tree_span span = {NO_TIME, NO_TIME, 0};

    *bytes = 0;
    for (size_t i = 0; i < count; i++) {
        span.from_ns = MIN(span.from_ns, bio_first_seen_ns(bios[i]));
        span.issue_ns = MIN(span.issue_ns, bios[i]->issue_ns);
        span.to_ns = MAX(span.to_ns, bios[i]->complete_ns);
        *bytes += bios[i]->bytes;
    }
    return span;
}

static uint64_t bio_took_ns(const struct tree *tree, const struct bio *bio)
{
    uint64_t end_ns = MIN(bio->complete_ns, tree->now_ns);

    return end_ns - MIN(bio_first_seen_ns(bio), end_ns);
}

/* One that went wrong says the most, and then the slowest. */
static uint64_t interest_of(const struct tree *tree, const struct bio *bio)
{
    bool is_troubled = bio->error || bio->requeues || bio->completion == COMPLETION_PENDING;

    return (uint64_t)is_troubled << 63 | bio_took_ns(tree, bio);
}

/* A flag for each bio: whether it is drawn. Free the result. */
static bool *choose_bios(const struct tree *tree, struct bio *const *bios, size_t count,
                         size_t most)
{
    struct ranking ranking = {most, sizeof(size_t)};
    bool *chosen = xcalloc(count + 1, sizeof(bool));

    for (size_t i = 0; i < count; i++)
        if (ranking_admits(&ranking, interest_of(tree, bios[i])))
            *(size_t *)ranking_insert(&ranking, interest_of(tree, bios[i])) = i;
    vec_for_each (rank, &ranking.ranks)
        chosen[*(size_t *)rank->item] = true;
    ranking_free(&ranking);
    return chosen;
}

static void fold_bios(struct tree *tree, struct branch branch, struct bio *const *bios,
                      size_t count)
{
    uint64_t bytes;
    uint64_t slowest_ns = 0;
    uint64_t failed = 0;

    begin_line(tree, branch, span_of_all(bios, count, &bytes));
    for (size_t i = 0; i < count; i++) {
        slowest_ns = MAX(slowest_ns, bio_took_ns(tree, bios[i]));
        failed += bios[i]->error != 0;
    }
    append(tree->line.label, "%s, %s, %s%s", format_counted(count, "more bio", "more bios").text,
           format_size(bytes).text, count > 1 ? "the slowest " : "",
           format_duration(slowest_ns).text);
    if (failed)
        add_trouble(tree, format_counted(failed, "failed", "failed").text);
    end_line(tree);
}

static void walk_bio(struct tree *tree, struct branch branch, const struct bio *bio);

static void walk_siblings(struct tree *tree, struct branch parent, struct bio *const *bios,
                          const bool *chosen, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; !chosen[first] && end < count && !chosen[end];)
            end++;
        if (chosen[first])
            walk_bio(tree, branch_below(parent, end < count), bios[first]);
        else
            fold_bios(tree, branch_below(parent, end < count), bios + first, end - first);
    }
}

/* Twice as many are kept, so that a slow member stands beside one that is not. */
static void walk_children(struct tree *tree, struct branch parent, struct bio *child)
{
    VEC(struct bio *) children = {0};

    for (; child; child = child->next_sibling)
        vec_push(&children, child);

    bool *chosen = choose_bios(tree, children.items, children.count, 2 * tree->kept);

    walk_siblings(tree, parent, children.items, chosen, children.count);
    free(chosen);
    vec_free(&children);
}

static void walk_bio(struct tree *tree, struct branch branch, const struct bio *bio)
{
    bool has_request =
        bio->io_id && bio->issue_ns != NO_TIME && !(bio->device->flags & DEVICE_BIO_BASED);
    struct bio *child = branch.depth < MAX_DEPTH ? bio->first_child : NULL;
    bool flushes_after = bio->flushes[1].io_id;

    begin_line(tree, branch,
               (struct tree_span){bio_first_seen_ns(bio), bio->issue_ns, bio->complete_ns});
    tree->line.is_flush = bio->op == OP_FLUSH;
    label_bio(tree, bio);
    end_line(tree);
    if (bio->flushes[0].io_id)
        walk_flush(tree, branch_below(branch, has_request || flushes_after || child), bio, 0);
    if (has_request)
        walk_request(tree, branch_below(branch, flushes_after || child), bio);
    else if (!bio->flushes[0].io_id)
        walk_commands(tree, branch, bio->commands[BIO_COMMAND_DATA], false);
    if (flushes_after)
        walk_flush(tree, branch_below(branch, child), bio, 1);
    walk_children(tree, branch, child);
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

static void label_range(struct tree *tree, const struct bio *first, uint64_t bytes)
{
    struct owner owner = first_owner(first);

    if (!bytes)
        append(tree->line.label, "cache flush");
    else if (owner.path)
        append(tree->line.label, "%s of %s", format_size(bytes).text, owner.path);
    else
        append(tree->line.label, "%s of %s", format_size(bytes).text,
               first->content == CONTENT_UNKNOWN ? "blocks"
                                                 : name_of(&io_content_names, first->content));
    if (owner.file && owner.offset != NO_OFFSET)
        append(tree->line.label, " at %" PRIu64, owner.offset);
    if (owner.process && owner.process != tree->caller)
        append(tree->line.label, ", for %s", phrase_process(owner.process).text);
}

static void walk_range(struct tree *tree, struct branch branch, struct bio *const *bios,
                       const bool *chosen, size_t count)
{
    uint64_t bytes;

    begin_line(tree, branch, span_of_all(bios, count, &bytes));
    tree->line.is_flush = bios[0]->op == OP_FLUSH;
    label_range(tree, bios[0], bytes);
    end_line(tree);
    walk_siblings(tree, branch, bios, chosen, count);
}

/* Where the next range that has a chosen bio starts, or `count`. */
static size_t next_drawn_range(struct bio *const *bios, const bool *chosen, size_t first,
                               size_t count)
{
    size_t start = first;

    while (start < count && !chosen[start])
        start++;
    while (start < count && start > first && continues_range(bios[start - 1], bios[start]))
        start--;
    return start;
}

static void walk_ranges(struct tree *tree, struct bio *const *bios, size_t count, uint64_t hidden)
{
    const struct branch top = {0};
    bool *chosen = choose_bios(tree, bios, count, tree->kept);

    for (size_t first = 0, end; first < count; first = end) {
        end = next_drawn_range(bios, chosen, first, count);
        if (end > first) {
            fold_bios(tree, branch_below(top, end < count || hidden), bios + first, end - first);
            continue;
        }
        for (end = first + 1; end < count && continues_range(bios[end - 1], bios[end]);)
            end++;
        walk_range(tree, branch_below(top, end < count || hidden), bios + first, chosen + first,
                   end - first);
    }
    free(chosen);
    if (hidden) {
        begin_line(tree, branch_below(top, false), (struct tree_span){NO_TIME});
        append(tree->line.label, "and %s", format_counted(hidden, "more bio", "more bios").text);
        end_line(tree);
    }
}

static void walk_related(struct tree *tree, const char *title, struct bio *const *bios,
                         size_t count)
{
    if (!count)
        return;
    begin_line(tree, (struct branch){0}, (struct tree_span){NO_TIME});
    append(tree->line.label, "%s", title);
    end_line(tree);
    walk_ranges(tree, bios, count, 0);
}

static void walk_call_tree(struct tree tree, const struct slow_call *slow)
{
    const struct call *call = slow->call;

    begin_line(&tree, (struct branch){0},
               (struct tree_span){call->start_ns, NO_TIME, call->end_ns});
    append(tree.line.label, "%s", name_of(&call_type_names, call->type));
    end_line(&tree);
    walk_ranges(&tree, call->bios.items, call->bios.count, call->bios_dropped);
    walk_related(&tree, "I/O of others that it waited for", slow->explanation.awaited,
                 slow->explanation.awaited_count);
    walk_related(&tree, "I/O that carried its data later", slow->later.items, slow->later.count);
}

static void count_line(void *context, const struct tree_line *line UNUSED)
{
    ++*(size_t *)context;
}

void call_tree_walk(const struct slow_call *slow, uint64_t now_ns, size_t max_lines,
                    tree_visitor *visit, void *context)
{
    const struct process *caller = slow->call->thread->process;
    size_t kept = MOST_KEPT;

    for (; kept > 1; kept = kept * 2 / 3) {
        size_t lines = 0;

        walk_call_tree((struct tree){count_line, &lines, now_ns, caller, kept}, slow);
        if (lines <= max_lines)
            break;
    }
    walk_call_tree((struct tree){visit, context, now_ns, caller, kept}, slow);
}
