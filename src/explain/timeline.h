/* What a thread, a call or a journal was doing during a span. */
#pragma once

#include "explain/account.h"

/* On the CPU, runnable or asleep, with each sleep put down to what it awaited. */
void charge_thread(struct account *account, const struct thread *thread, struct span span);

void charge_call(struct account *account, const struct call *call, struct span span);

/*
 * The journal writes beneath `file`, which may be NULL, for a journal with no thread of its own.
 * Returns the thread that submitted the last of them, or NULL.
 */
const struct thread *charge_journal_writes(struct account *account, const struct file *file,
                                           struct span span);
