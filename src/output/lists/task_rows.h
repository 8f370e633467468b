/* The rows of `tasks`. */
#pragma once

#include "output/format/table.h"
#include "stats/system/task_times.h"

void task_table_init(struct table *table, struct writer *out, enum table_format format);
void task_table_write(struct table *table, const struct task_times *times, const struct task *task);

/* A row for each system call that the thread made, the longest first. */
void syscall_table_init(struct table *table, struct writer *out, enum table_format format);
void syscall_table_write(struct table *table, const struct task *task);
