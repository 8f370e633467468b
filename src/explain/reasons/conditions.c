#include "explain/reasons/conditions.h"

#include "base/text.h"
#include "model/settings.h"

bool by_stranger(const struct model *model UNUSED, const struct cause *cause)
{
    return cause_relation(cause) == RELATION_STRANGER;
}

/* A limit on a cgroup holds back those beneath it too, and the root takes none. */
bool by_other_cgroup(const struct model *model, const struct cause *cause)
{
    const struct cgroup *its = by_stranger(model, cause) ? cause->culprit.process->cgroup : NULL;

    return its && its->path && strcmp(its->path, "/") != 0 &&
           !cgroup_contains(its, cause->victim->cgroup);
}

bool by_sibling(const struct model *model UNUSED, const struct cause *cause)
{
    return cause_relation(cause) == RELATION_SIBLING;
}

bool journals_data(const struct model *model, const struct cause *cause)
{
    const struct filesystem *filesystem = cause->call_file ? cause->call_file->filesystem : NULL;
    const char *options =
        filesystem ? filesystem_setting(model, filesystem->number, "options") : NULL;

    return options && text_has_item(options, ',', "data=journal");
}

bool by_data_in_commit(const struct model *model, const struct cause *cause)
{
    const struct owner_load *its = &cause->load;

    return cause_has_rival(cause) && cause_relation(cause) != RELATION_KERNEL && its->buffered &&
           its->by_journal && its->load.write_bytes >= its->load.read_bytes &&
           !journals_data(model, cause);
}

bool device_setting_has(const struct model *model, const struct device *device, const char *name,
                        const char *word)
{
    const char *value = device ? device_setting(model, device, name) : NULL;

    return value && strstr(value, word);
}

const struct cgroup *limiting_cgroup(const struct model *model, const struct cgroup *cgroup,
                                     const char *name, const struct device *device)
{
    const struct cgroup *limiting =
        cgroup ? cgroup_nearest_limit(model, cgroup->id, name, device).cgroup : NULL;

    return limiting ? limiting : cgroup;
}
