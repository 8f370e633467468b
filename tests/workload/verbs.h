/* What a step can do. The table in main.c describes each verb. */
#ifndef WORKLOAD_VERBS_H
#define WORKLOAD_VERBS_H

#include "step.h"

void transfer_run(struct step *step);

void files_open(struct step *step);
void files_close(struct step *step);
void files_sync(struct step *step);
void files_fallocate(struct step *step);
void files_riddle(struct step *step);
void files_truncate(struct step *step);
void files_rename(struct step *step);
void files_unlink(struct step *step);
void files_discard(struct step *step);
void files_evict(struct step *step);
void files_map(struct step *step);
void files_copy(struct step *step);
void files_scatter(struct step *step);

void metadata_call(struct step *step);
void metadata_submit(struct step *step);
void metadata_look(struct step *step);
void metadata_scan(struct step *step);

void memory_return(struct step *step);
void memory_contend(struct step *step);

void process_name(struct step *step);
void process_cgroup(struct step *step);
void process_pin(struct step *step);
void process_realtime(struct step *step);
void process_fork(struct step *step);
void process_spin(struct step *step);
void process_sleep(struct step *step);
void process_say(struct step *step);
void process_post(struct step *step);
void process_await(struct step *step);
void process_access(struct step *step);
void process_getppid(struct step *step);
void process_touch(struct step *step);

void peers_chain(struct step *step);
void peers_deadlock(struct step *step);

#endif
