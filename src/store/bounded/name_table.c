#include "store/bounded/name_table.h"

#include <xxhash.h>

#include "base/map.h"
#include "event/schema.h"

/* The largest group gives way, so a storm of files cannot push out the tasks or the devices. */
enum name_group {
    GROUP_TASKS,
    GROUP_FILES,
    GROUP_CGROUPS,
    GROUP_OTHERS,
    GROUP_COUNT
};

struct name {
    struct event event; /* first, so that a pointer to it is one to the name */
    struct list_node node;
    uint64_t serial;
    uint32_t bytes;
    bool used; /* since it last came up for eviction */
    char texts[];
};

struct name_table {
    struct map by_key;
    struct name_list groups[GROUP_COUNT]; /* the next to come up for eviction is first */
    size_t limit_bytes;
    uint64_t next_serial;
    uint64_t forgotten;
    uint8_t file_offsets[EVENT_KIND_COUNT]; /* of each kind's file, or zero */
};

static struct name *first_name(const struct name_list *list)
{
    return list_item(list->names.first, struct name, node);
}

static void add_name(struct name_list *list, struct name *name)
{
    list_append(&list->names, &name->node);
    list->bytes += name->bytes;
}

static struct name *take_name(struct name_list *list, struct name *name)
{
    list_remove(&list->names, &name->node);
    list->bytes -= name->bytes;
    return name;
}

void name_list_free(struct name_list *list)
{
    for (struct list_node *node = list->names.first, *next; node; node = next) {
        next = node->next;
        free(CONTAINER_OF(node, struct name, node));
    }
    *list = (struct name_list){0};
}

void name_list_events(const struct name_list *list, name_events *events)
{
    list_for_each (name, &list->names, struct name, node)
        vec_push(events, &name->event);
}

struct name_table *name_table_new(size_t limit_bytes)
{
    struct name_table *table = xcalloc(1, sizeof(*table));

    table->limit_bytes = limit_bytes;
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        for (const struct field *field = event_kinds[kind].fields; field->name; field++) {
            if (field->type == FIELD_FILE)
                table->file_offsets[kind] = field->offset;
        }
    }
    return table;
}

void name_table_free(struct name_table *table)
{
    if (!table)
        return;
    for (unsigned group = 0; group < GROUP_COUNT; group++)
        name_list_free(&table->groups[group]);
    map_free(&table->by_key);
    free(table);
}

static uint64_t key_of(enum event_kind kind, uint64_t subject)
{
    return subject ^ (uint64_t)kind << 56;
}

/* What a name is about: as a rule, its first field. */
static uint64_t key_of_name(const struct event *event)
{
    const struct field *first = event_kinds[event->kind].fields;
    uint64_t subject;

    if (event->kind == EVENT_TASK)
        subject = event->thread;
    else if (event->kind == EVENT_DEVICE_LOWER || event->kind == EVENT_MOUNT)
        subject = field_get(event, &first[0]) << 32 | field_get(event, &first[1]);
    else if (event->kind == EVENT_SETTING)
        subject = XXH3_64bits_withSeed(event->setting.name.data, event->setting.name.size,
                                       (uint64_t)event->setting.scope << 32 | event->setting.id);
    else if (field_is_blob(first))
        subject = XXH3_64bits(field_blob(event, first)->data, field_blob(event, first)->size);
    else if (first->type == FIELD_STRING)
        subject = XXH3_64bits((const char *)event + first->offset, first->size);
    else
        subject = field_get(event, first);
    return key_of(event->kind, subject);
}

static struct name_list *group_of(struct name_table *table, const struct name *name)
{
    if (name->event.kind == EVENT_TASK || name->event.kind == EVENT_TITLE)
        return &table->groups[GROUP_TASKS];
    if (name->event.kind == EVENT_CGROUP || name->event.kind == EVENT_CONTAINER ||
        (name->event.kind == EVENT_SETTING && name->event.setting.scope == SETTING_CGROUP))
        return &table->groups[GROUP_CGROUPS];
    return &table->groups[name->event.kind == EVENT_FILE ? GROUP_FILES : GROUP_OTHERS];
}

static size_t table_bytes(const struct name_table *table)
{
    size_t bytes = 0;

    for (unsigned group = 0; group < GROUP_COUNT; group++)
        bytes += table->groups[group].bytes;
    return bytes;
}

static void copy_name(const struct event *event, struct name_list *list)
{
    const struct field *fields = event_kinds[event->kind].fields;
    size_t bytes = sizeof(struct name);

    for (const struct field *field = fields; field->name; field++)
        bytes += field_is_blob(field) ? field_blob(event, field)->size : 0;

    struct name *name = xmalloc(bytes);

    *name = (struct name){.event = *event, .bytes = (uint32_t)bytes};

    char *text = name->texts;

    for (const struct field *field = fields; field->name; field++) {
        struct blob *blob = (struct blob *)((char *)&name->event + field->offset);

        if (field_is_blob(field) && blob->size) {
            blob->data = memcpy(text, blob->data, blob->size);
            text += blob->size;
        }
    }
    add_name(list, name);
}

static struct name *mark_used(struct name_table *table, enum event_kind kind, uint64_t subject)
{
    struct name *name = map_get(&table->by_key, key_of(kind, subject));

    if (name)
        name->used = true;
    return name;
}

static void note_uses(struct name_table *table, const struct event *event)
{
    const struct name *task = mark_used(table, EVENT_TASK, event->thread);
    uint64_t file;

    if (task)
        mark_used(table, EVENT_TITLE, task->event.task.process);
    if (task && task->event.task.process != event->thread)
        mark_used(table, EVENT_TASK, task->event.task.process);
    if (table->file_offsets[event->kind]) {
        memcpy(&file, (const char *)event + table->file_offsets[event->kind], sizeof(file));
        mark_used(table, EVENT_FILE, file);
    }
}

void name_table_scan(struct name_table *table, const struct event_batch *batch,
                     struct name_list *found)
{
    /* Most recordings never get this far, and need not pay for looking names up. */
    bool is_crowded = table_bytes(table) + found->bytes > table->limit_bytes / 2;

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (UNLIKELY(event_kinds[event->kind].role == ROLE_NAME)) {
            copy_name(event, found);
        } else if (is_crowded) {
            note_uses(table, event);
        }
    }
}

static void succeed_task(struct name_table *table, struct name *name, const struct name *older)
{
    const struct task_event *was = &older->event.task;
    struct task_event *task = &name->event.task;
    uint64_t title_key = key_of(EVENT_TITLE, name->event.thread);
    struct name *title = map_get(&table->by_key, title_key);
    bool is_same_thread = task->birth == was->birth;

    /* A thread that is named in passing comes without these. */
    if (is_same_thread) {
        task->flags |= was->flags & TASK_SELECTED;
        task->cgroup = task->cgroup ? task->cgroup : was->cgroup;
    }
    if (!title)
        return;
    /* A title has to follow its process's name, and must not pass to another program. */
    if (is_same_thread && memcmp(task->comm, was->comm, COMM_SIZE) == 0)
        title->serial = table->next_serial++;
    else
        free(take_name(group_of(table, title), map_remove(&table->by_key, title_key)));
}

static void adopt_name(struct name_table *table, struct name *name)
{
    uint64_t key = key_of_name(&name->event);
    struct name *older = map_get(&table->by_key, key);

    map_put(&table->by_key, key, name);
    name->serial = table->next_serial++;
    add_name(group_of(table, name), name);
    if (!older)
        return;
    if (name->event.kind == EVENT_TASK)
        succeed_task(table, name, older);
    free(take_name(group_of(table, older), older));
}

/* The clock algorithm: a name that was used gets another round. */
static void evict_or_spare(struct name_table *table)
{
    struct name_list *largest = &table->groups[0];

    for (unsigned group = 1; group < GROUP_COUNT; group++) {
        if (table->groups[group].bytes > largest->bytes)
            largest = &table->groups[group];
    }

    struct name *name = take_name(largest, first_name(largest));

    if (name->used) {
        name->used = false;
        add_name(largest, name);
    } else {
        free(map_remove(&table->by_key, key_of_name(&name->event)));
        table->forgotten++;
    }
}

void name_table_adopt(struct name_table *table, struct name_list *found)
{
    while (found->names.first)
        adopt_name(table, take_name(found, first_name(found)));
    while (table_bytes(table) > table->limit_bytes)
        evict_or_spare(table);
}

static int compare_serials(const void *a, const void *b)
{
    uint64_t first = (*(const struct name *const *)a)->serial;
    uint64_t second = (*(const struct name *const *)b)->serial;

    return (first > second) - (first < second);
}

void name_table_list(const struct name_table *table, name_events *events)
{
    map_for_each (entry, &table->by_key)
        vec_push(events, entry->value);
    vec_sort(events, compare_serials);
}

uint64_t name_table_forgotten(const struct name_table *table)
{
    return table->forgotten;
}
