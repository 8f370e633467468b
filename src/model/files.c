/* Files. The identity is the id; the path is only a label, and the latest one wins. */
#include <stdio.h>

#include "model/state.h"

struct file *model_find_file(const struct model *model, uint64_t file)
{
    return map_get(&model->files, file);
}

struct file *file_for(struct model *model, uint64_t id)
{
    struct file *file = id ? map_get(&model->files, id) : NULL;

    if (file || !id)
        return file;
    file = model_allocate(model, sizeof(*file));
    if (!file || !model_check(model, vec_push(&model->catalog.files, file))) {
        free(file);
        return NULL;
    }
    file->index = (uint32_t)model->catalog.files.count - 1;
    file->id = id;
    model_check(model, map_put(&model->files, id, file));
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

static char *join(struct model *model, const char *prefix, struct blob rest)
{
    char *path;

    if (strcmp(prefix, "/") == 0 && rest.size)
        prefix = "";
    if (!model_check(model, asprintf(&path, "%s%.*s", prefix, (int)rest.size,
                                     rest.size ? rest.data : "") >= 0))
        return NULL;
    return path;
}

/* A path from the root of the filesystem is given the mount point, if it shows there. */
static char *mounted_path(struct model *model, struct file *file, struct blob path)
{
    const struct filesystem *filesystem = file->filesystem;

    if (filesystem && filesystem->mount_point && filesystem->mount_root) {
        const char *root = filesystem->mount_root;
        uint32_t length = strcmp(root, "/") == 0 ? 0 : (uint32_t)strlen(root);

        if (!length || (length <= path.size && memcmp(path.data, root, length) == 0 &&
                        (length == path.size || path.data[length] == '/'))) {
            file->flags &= ~FILE_PATH_RELATIVE;
            return join(model, filesystem->mount_point,
                        length ? (struct blob){path.data + length, path.size - length} : path);
        }
    }
    return join(model, "...", path);
}

static char *label(struct model *model, struct file *file, struct blob path)
{
    if (file->device && (file->flags & FILE_PATH_RELATIVE))
        return join(model, "/dev/",
                    (struct blob){file->device->name, (uint32_t)strlen(file->device->name)});
    if (file->flags & FILE_PATH_CUT)
        return path.size ? join(model, "...", path) : NULL;
    if (file->flags & FILE_PATH_RELATIVE)
        return mounted_path(model, file, path);
    return join(model, "/", path);
}

void on_file(struct model *model, const struct file_event *event)
{
    struct file *file = file_for(model, event->file);

    /* A name that came with its mount is better than one that did not. */
    if (!file || (file->path && (event->flags & FILE_PATH_RELATIVE)))
        return;
    file->inode = event->inode;
    file->flags = event->flags;
    if (event->flags & FILE_BLOCK_DEVICE)
        file->device = device_for(model, event->filesystem);
    else
        file->filesystem = filesystem_for(model, event->filesystem);
    free(file->path);
    file->path = label(model, file, event->path);
    vec_for_each (device, &model->catalog.devices)
        if (backs(file, *device))
            file->loop = *device;
}

void files_free(struct model *model)
{
    vec_for_each (file, &model->catalog.files) {
        free((*file)->path);
        free(*file);
    }
    vec_free(&model->catalog.files);
    map_free(&model->files);
}
