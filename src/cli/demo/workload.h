/* A small database that syncs every order, beside a backup that never syncs. */
#pragma once

#define DATABASE_NAME "orders"
#define BACKUP_NAME "backup"

/* For a child process. `directory` points to a descriptor. Returns an exit status. */
int demo_workload_run(const void *directory);
