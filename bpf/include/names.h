/* The identities of files and cgroups, and their paths, each sent once. */
#pragma once

#include "bpf/include/ring.h"

enum {
    MAX_PATH_STEPS = 64,
    MAX_PATH_BYTES = RING_MAX_TAIL_SLOTS * sizeof(struct event) - 1,
    MAX_NAME_BYTES = 255,
    LABEL_BITS = 0xffffff,
};

#define BTRFS_MAGIC 0x9123683eU

/* A walk from a leaf to the root: once to measure the path, and again to write it from its end. */
struct path_walk {
    u64 node;  /* a dentry, or a kernfs node */
    u64 mount; /* zero to stop at the root of the filesystem */
    u32 room;
    u32 slot; /* of the event to write into */
    bool is_kernfs;
    bool writing;
    bool at_root;
};

/* Returns nonzero when the walk is over. */
__noinline int path_step(struct path_walk *walk)
{
    struct ring *ring = this_ring();
    const void *source;
    u64 parent;
    long size; /* of the name, and a byte for its slash */

    if (!walk || !ring)
        return 1;
    if (walk->is_kernfs) {
        parent = (u64)kernfs_parent((struct kernfs_node *)walk->node);
        source = PROBE((struct kernfs_node *)walk->node, name);
        size = bpf_probe_read_kernel_str(shared.discard, sizeof(shared.discard), source);
    } else {
        const struct mount *mount = (struct mount *)walk->mount;

        if (mount && address_of(READ(mount, mnt.mnt_root)) == walk->node) {
            walk->node = (u64)PROBE(mount, mnt_mountpoint);
            walk->mount = (u64)PROBE(mount, mnt_parent);
            walk->at_root = walk->mount == (u64)mount;
            return walk->at_root;
        }

        const struct dentry *dentry = TYPED((struct dentry *)walk->node);

        parent = address_of(FOLLOW(dentry, d_parent));
        source = (const void *)address_of(FOLLOW(dentry, d_name.name));
        size = (FOLLOW(dentry, d_name.len) & MAX_NAME_BYTES) + 1;
    }
    walk->at_root = !parent || parent == walk->node;
    if (walk->at_root)
        return 1;
    if (size <= 0 || size > walk->room)
        return 1;
    walk->room -= size;
    walk->node = parent;
    if (walk->writing) {
        char *out = (char *)&ring->slots[(walk->slot & config.ring_mask) + 1];

        out += walk->room & 0xfff;
        *out = '/';
        bpf_probe_read_kernel(out + 1, (size - 1) & MAX_NAME_BYTES, source);
    }
    return 0;
}

static __always_inline void path_run(struct path_walk *walk)
{
    for (int step = 0; step < MAX_PATH_STEPS && !path_step(walk); step++)
        ;
}

/* Begins an event with the path in its tail. `walk->room` is then where the path starts. */
static __always_inline struct event *begin_with_path(enum event_kind kind, struct path_walk *walk,
                                                     u32 *size)
{
    struct ring *ring = this_ring();
    u64 node = walk->node;
    u64 mount = walk->mount;

    if (!ring)
        return NULL;
    walk->room = MAX_PATH_BYTES;
    path_run(walk);
    *size = MAX_PATH_BYTES - walk->room;

    struct event *event = event_begin_with_tail(ring, kind, 0, tail_slots_for(*size));

    if (!event)
        return NULL;
    walk->node = node;
    walk->mount = mount;
    walk->room = *size;
    walk->slot = (u32)((u64)((char *)event - (char *)ring->slots) / sizeof(*event));
    walk->writing = true;
    path_run(walk);
    return event;
}

static __always_inline void set_path(struct blob *blob, const struct path_walk *walk, u32 size)
{
    blob->data = (const char *)(u64)walk->room;
    blob->size = size - walk->room;
}

/*
 * A stamp is an id's upper bits and a hash of the name last sent for it, so that a rename is
 * noticed. It is set only once the name is in a ring, so a full ring cannot lose a name for good.
 */
static __always_inline uint64_t *name_stamp(u64 id)
{
    return &shared.name_stamps[id & (NAME_STAMP_SLOTS - 1)];
}

static __always_inline u64 mix(u64 value)
{
    value *= 0x9e3779b97f4a7c15ULL;
    return value ^ (value >> 29);
}

struct file_identity {
    u64 id;
    u32 filesystem; /* or the block device that it is */
    u32 type;       /* MODE_* */
};

static __always_inline u32 inode_magic(const struct inode *inode)
{
    const struct super_block *super = FOLLOW(inode, i_sb);

    return (u32)FOLLOW(super, s_magic);
}

/* A btrfs snapshot's files have the same inode numbers and generations as their originals. */
__noinline u32 subvolume_of(u64 inode)
{
    if (shared.offsets[OFFSET_BTRFS_SUBVOLUME] < 0 ||
        inode_magic(TYPED((struct inode *)inode)) != BTRFS_MAGIC)
        return 0;

    u64 root =
        read_word(inode - shared.offsets[OFFSET_BTRFS_INODE] + shared.offsets[OFFSET_BTRFS_ROOT]);

    return (u32)read_word(root + shared.offsets[OFFSET_BTRFS_SUBVOLUME]);
}

/* This and the other inline functions on files take typed pointers. */
static __always_inline void identify_file(const struct inode *inode, struct file_identity *file)
{
    file->type = FOLLOW(inode, i_mode) & MODE_TYPE;
    if (file->type == MODE_BLOCK) {
        file->filesystem = FOLLOW(inode, i_rdev);
        file->id = mix(file->filesystem);
    } else {
        const struct super_block *super = FOLLOW(inode, i_sb);

        file->filesystem = FOLLOW(super, s_dev);
        file->id = mix(mix((u64)file->filesystem << 32 | FOLLOW(inode, i_generation)) ^
                       FOLLOW(inode, i_ino));
        if (!DEVICE_MAJOR(file->filesystem))
            file->id += mix(subvolume_of(address_of(inode)));
    }
}

static __always_inline u64 file_stamp(u64 id, u32 label)
{
    return (id & ~(u64)LABEL_BITS) | (label & LABEL_BITS);
}

/* Without a dentry and mount, the path is from the root of the filesystem. */
__noinline int send_file_name(u64 inode_address, u64 dentry, u64 vfsmount, u32 label)
{
    const struct inode *inode = (struct inode *)inode_address;
    struct path_walk walk = {.node = dentry ? dentry : (u64)inode_alias(inode)};
    struct file_identity file;
    u32 size;

    if (vfsmount)
        walk.mount = vfsmount - OFFSET_OF(struct mount, mnt);

    bool nameless = !walk.node;
    struct event *event = begin_with_path(EVENT_FILE, &walk, &size);

    if (!event)
        return 0;
    identify_file(TYPED(inode), &file);
    event->file.file = file.id;
    event->file.filesystem = file.filesystem;
    if (file.type == MODE_BLOCK)
        event->file.flags |= FILE_BLOCK_DEVICE;
    else
        event->file.inode = PROBE(inode, i_ino);
    if (!PROBE(inode, i_nlink))
        event->file.flags |= FILE_DELETED;
    if (nameless || !walk.at_root)
        event->file.flags |= FILE_PATH_CUT;
    if (!vfsmount)
        event->file.flags |= FILE_PATH_RELATIVE;
    set_path(&event->file.path, &walk, size);
    event_commit_with_tail(event, EVENT_FILE, tail_slots_for(size));
    *name_stamp(file.id) = file_stamp(file.id, label);
    return 0;
}

/* Any name that was sent before will do. */
static __always_inline bool file_lacks_name(u64 id)
{
    return (*name_stamp(id) ^ id) & ~(u64)LABEL_BITS;
}

static __always_inline void name_inode(const struct inode *inode, u64 id)
{
    if (file_lacks_name(id))
        send_file_name(address_of(inode), 0, 0, 0);
}

static __always_inline void name_open_file(const struct file *file, const struct inode *inode,
                                           u64 id)
{
    const struct dentry *dentry = FOLLOW(file, f_path.dentry);
    u32 label = FOLLOW(dentry, d_name.hash) + !FOLLOW(inode, i_nlink);

    if (*name_stamp(id) != file_stamp(id, label))
        send_file_name(address_of(inode), address_of(dentry), address_of(FOLLOW(file, f_path.mnt)),
                       label);
}

#define CGROUP_UNNAMED (1ULL << 32)

/*
 * Returns the cgroup's id, which is unique across hierarchies, with CGROUP_UNNAMED if the ring had
 * no room for its name. The caller must then not cache it.
 */
__noinline u64 name_cgroup(u64 address)
{
    const struct cgroup *cgroup = (struct cgroup *)address;
    struct path_walk walk = {.node = (u64)PROBE(cgroup, kn), .is_kernfs = true};
    u32 id = (u32)PROBE((struct kernfs_node *)walk.node, id) ^
             (u32)PROBE(cgroup, root, hierarchy_id) << 26;
    u64 stamp = mix(~(u64)id);
    u32 size;

    if (!id || *name_stamp(stamp) == stamp)
        return id;

    struct event *event = begin_with_path(EVENT_CGROUP, &walk, &size);

    if (!event)
        return id | CGROUP_UNNAMED;
    event->text.id = id;
    set_path(&event->text.text, &walk, size);
    event_commit_with_tail(event, EVENT_CGROUP, tail_slots_for(size));
    *name_stamp(stamp) = stamp;
    return id;
}
