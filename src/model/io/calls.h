/* Calls, from entry to exit, and which of them a bio was submitted for. */
#pragma once

#include "model/state.h"

void on_call_enter(struct model *model, const struct call_event *event);
void on_memory_work(struct model *model, const struct memory_work_event *event);
void on_call_exit(struct model *model, const struct call_event *event);
void on_call_path(struct model *model, struct blob path);
void on_call_worker(struct model *model, uint64_t request);
void calls_note_late_worker(struct model *model, const struct wait_event *wait, uint16_t cpu);
struct call *call_for_bio(struct model *model, struct bio *bio, const struct block_event *event,
                          const struct thread *origin);
struct call *call_by_id(const struct model *model, uint64_t id);
void call_add_bio(struct call *call, struct bio *bio);
void calls_finish(struct model *model);
