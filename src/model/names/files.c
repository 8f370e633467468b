#include "model/names/files.h"

#include <xxhash.h>

#include "model/names/devices.h"

struct file *file_for(struct model *model, uint64_t id)
{
    if (!id)
        return NULL;

    struct file *file = map_get(&model->files, id);

    if (!file) {
        file = CATALOG_ADD(model, files);
        file->id = id;
        map_put(&model->files, id, file);
    }
    file->lease.seen_ns = model->now_ns;
    return file;
}

static bool backs(const struct file *file, const struct device *loop)
{
    return loop->backing_inode && file->inode == loop->backing_inode && file->filesystem &&
           file->filesystem->number == loop->backing_filesystem;
}

void files_find_loop(struct model *model, struct device *loop)
{
    vec_for_each (file, &model->catalog.files)
        if (backs(*file, loop))
            (*file)->loop = loop;
}

static char *join(const char *prefix, struct blob rest)
{
    if (strcmp(prefix, "/") == 0 && rest.size)
        prefix = "";
    return xasprintf("%s%.*s", prefix, (int)rest.size, rest.size ? rest.data : "");
}

/* A path from the root of the filesystem is given the mount point, if it shows there. */
static char *mounted_path(struct file *file, struct blob path)
{
    const struct filesystem *filesystem = file->filesystem;

    if (filesystem && filesystem->mount_point && filesystem->mount_root) {
        const char *root = filesystem->mount_root;
        uint32_t length = strcmp(root, "/") == 0 ? 0 : (uint32_t)strlen(root);

        if (!length || (length <= path.size && memcmp(path.data, root, length) == 0 &&
                        (length == path.size || path.data[length] == '/'))) {
            file->flags &= ~FILE_PATH_RELATIVE;
            return join(filesystem->mount_point,
                        length ? (struct blob){path.data + length, path.size - length} : path);
        }
    }
    return join("...", path);
}

static char *label(struct file *file, struct blob path)
{
    if (file->device && (file->flags & FILE_PATH_RELATIVE))
        return join("/dev/",
                    (struct blob){file->device->name, (uint32_t)strlen(file->device->name)});
    if (file->flags & FILE_PATH_CUT)
        return path.size ? join("...", path) : NULL;
    if (file->flags & FILE_PATH_RELATIVE)
        return mounted_path(file, path);
    return join("/", path);
}

/* Frees `text`, which may be NULL. */
static const char *intern(struct model *model, char *text)
{
    if (!text)
        return NULL;

    size_t length = strlen(text);
    uint64_t key = XXH3_64bits(text, length);
    struct path *path;

    while ((path = map_get(&model->paths, key)) && strcmp(path->text, text) != 0)
        key++;
    if (!path) {
        path = xcalloc(1, sizeof(*path) + length + 1);
        memcpy(path->text, text, length);
        map_put(&model->paths, key, path);
    }
    free(text);
    return path->text;
}

void on_file(struct model *model, const struct file_event *event)
{
    struct file *file = file_for(model, event->file);

    /* A path from the filesystem's root, as writeback sends, does not replace one that is known. */
    if (!file || (file->path && (event->flags & FILE_PATH_RELATIVE)))
        return;
    file->inode = event->inode;
    file->flags = event->flags;
    if (event->flags & FILE_BLOCK_DEVICE)
        file->device = device_for(model, event->filesystem);
    else
        file->filesystem = filesystem_for(model, event->filesystem);
    path_keep_until(file->path, file->lease.pins ? NO_TIME : model->now_ns);
    file->path = intern(model, label(file, event->path));
    vec_for_each (device, &model->catalog.devices)
        if (backs(file, *device))
            file->loop = *device;
}

void files_free(struct model *model)
{
    vec_for_each (file, &model->catalog.files)
        free(*file);
    vec_free(&model->spare_files);
    vec_free(&model->catalog.files);
    map_free(&model->files);
    map_free_with_values(&model->paths);
}
