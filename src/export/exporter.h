/* What a writer of another tool's format is to the `export` command. */
#pragma once

#include <stdio.h>

#include "select/selection.h"

struct trace_writer;

/* iotrail's own files, which are handed in because this folder does not know them. */
struct trace_store {
    int (*open_writer)(int fd, const struct trace_info *info, struct trace_writer **writer,
                       struct error *error);
    int (*append)(struct trace_writer *writer, const struct event_batch *batch,
                  struct error *error);
    int (*finish)(struct trace_writer *writer, struct error *error);
    void (*free)(struct trace_writer *writer);
    int (*open_reader)(int fd, const void *start, size_t start_size, struct source **source,
                       struct error *error);
};

/* Borrowed for as long as the exporter lives. */
struct export_job {
    const struct model *model;
    const struct selection *selection;
    const char *path; /* what -o gave; "-" is standard output */

    /* Makes a file, which stays the job's: it checks for failed writes, and closes it. */
    int (*create)(struct export_job *job, const char *path, FILE **file, struct error *error);

    const struct trace_store *store;
    uint32_t layers; /* the LAYER_BITs and ACTION_BITs that the model is fed */
    uint32_t actions;
    bool redacts;
};

struct export_outcome {
    uint64_t count;  /* of what the format lists */
    char note[512];  /* what was left out or needs care, or empty */
    char next[2048]; /* a command that reads the export, given `quoted_path`, or empty */
};

struct exporter {
    struct observer observer;

    /* After the whole trace. `quoted_path` is the job's, as a shell would need it. */
    int (*finish)(struct exporter *exporter, const char *quoted_path,
                  struct export_outcome *outcome, struct error *error);
    void (*free)(struct exporter *exporter);
};

struct export_format {
    const char *name;
    const char *unit;  /* what `count` counts: "block event" */
    const char *needs; /* of a trace: "block events" */
    bool is_text;
    bool makes_set; /* of blktrace files, with the job's path as their prefix or folder */
    bool can_redact;
    bool is_folder; /* the job's path is then an empty folder */

    /* Once it has set `exporter`, the caller frees that, also after a failure. */
    int (*open)(struct export_job *job, struct exporter **exporter, struct error *error);
};

#define FORMAT(name) extern const struct export_format name##_format;
#include "export/formats.def"

/* `number` is a positive errno. */
int export_write_failed(const char *path, int number, struct error *error);

/* NULL, with the choices in `error`, if there is none. `name` may be NULL. */
const struct export_format *export_format_find(const char *name, struct error *error);
