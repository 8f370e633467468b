/* The slow calls to NFS servers that an open call may have waited for. */
#pragma once

#include "model/activity.h"

struct model;

/* The one that the thread slept for, or NULL. */
const struct rpc *rpc_awaited(const struct model *model, const struct thread *thread,
                              const struct wait *wait);

/* Of those that may be the thread's and cover a quarter of the span, the longest; or NULL. */
const struct rpc *rpc_longest_within(const struct model *model, const struct thread *thread,
                                     struct span span);

/* Who had most of the time of the calls that the connection finished in the span; or NULL. */
const struct process *rpc_main_user(const struct model *model, uint32_t connection,
                                    struct span span);

/* From when its answer was on the way, or stood behind others that were, until all of it had come.
 */
struct span rpc_return(const struct model *model, const struct rpc *rpc);

/* For the model alone */
void on_rpc(struct model *model, const struct rpc_event *event);
void on_rpc_wire(struct model *model, const struct rpc_wire_event *event);
void rpcs_free(struct model *model);
