/* Joins events into calls, bios and I/Os, and tells observers as each one ends. */
#pragma once

#include "event/source.h"
#include "model/observer.h"

struct model_options {
    /* Events of other layers and actions are passed over, as if they had not been recorded. */
    uint32_t layers;
    uint32_t actions;
};

struct model *model_new(const struct trace_info *info, const struct model_options *options);
void model_free(struct model *model);

/* Observers are told in the order they were added. */
void model_observe(struct model *model, const struct observer *observer);

void model_feed(struct model *model, const struct event_batch *batch);

/* Time has passed without an event: none that is fed later is older. */
void model_advance(struct model *model, uint64_t time_ns);

/* Reports what is still open. Nothing may be fed afterwards. */
void model_finish(struct model *model);

/*
 * For a run without end. Files that nothing has named since `before_ns` are forgotten, with their
 * paths; so are such threads if `is_gone`, which may be NULL, and then their processes. What is
 * pinned, open or dirty stays. A pointer to a forgotten one comes to stand for another.
 */
void model_recycle_names(struct model *model, uint64_t before_ns, thread_test *is_gone);

/* No call that is still to be reported needs evidence from before this. */
uint64_t model_horizon_ns(const struct model *model);

/* The place of the present event in the trace, from one; ids are made of these. */
uint64_t model_ordinal(const struct model *model);

/* Whether events of this kind were recorded, and are not passed over. */
bool model_sees(const struct model *model, enum event_kind kind);

const struct trace_info *model_info(const struct model *model);
const struct audit *model_audit(const struct model *model);
const struct catalog *model_catalog(const struct model *model);

/* What a field of an event refers to, or NULL. */
struct device *model_find_device(const struct model *model, uint32_t number);
struct thread *model_find_thread(const struct model *model, uint32_t thread);
struct file *model_find_file(const struct model *model, uint64_t file);

/* What is open now, oldest first: calls linked by `open`, and bios by `in_flight`. */
const struct list *model_open_calls(const struct model *model);
const struct list *model_bios_in_flight(const struct model *model);
