/* Conditions that the advice of several families depends on. */
#pragma once

#include "explain/cause.h"

/* The culprit is another application, wherever it runs; or one that has a cgroup to itself. */
bool by_stranger(const struct model *model, const struct cause *cause);
bool by_other_cgroup(const struct model *model, const struct cause *cause);

/* The culprit is another process of the victim's application. */
bool by_sibling(const struct model *model, const struct cause *cause);

/* Its call is on ext4 with data=journal, where O_DIRECT has no effect. */
bool journals_data(const struct model *model, const struct cause *cause);

/* The culprit's load is buffered data that a journal commit had to write first. */
bool by_data_in_commit(const struct model *model, const struct cause *cause);

#define COMMIT_DATA_ADVICE                                                                 \
    "A commit first writes the data of newly allocated blocks. Have {culprit} write with " \
    "O_DIRECT or sync as it goes, so that little of its data is ever waiting."

/* Whether a device's setting was recorded, and has this word in it. */
bool device_setting_has(const struct model *model, const struct device *device, const char *name,
                        const char *word);

/* The nearest cgroup that sets this file, from `cgroup` up; else `cgroup`, which may be NULL. */
const struct cgroup *limiting_cgroup(const struct model *model, const struct cgroup *cgroup,
                                     const char *name, const struct device *device);
