#include "explain/reasons/metadata.h"

#include "explain/reason_table.h"

/* The first that matches wins. */
static const struct side_work {
    const char *frames;
    const char *text;
} side_works[] = {
    {"ovl_copy_up_one ovl_do_copy_up ovl_copy_up_flags ovl_copy_up_data ovl_copy_up_file",
     "copying the file up from a lower layer of overlayfs"},
    {"ext4_truncate ext4_ext_remove_space xfs_itruncate_extents_flags btrfs_truncate_inode_items",
     "freeing a file's blocks"},
    {"expand_files expand_fdtable", "growing the table of descriptors that its threads share"},
    {"truncate_inode_pages_range", "dropping a file's cached pages"},
};

const char *side_work_of(const struct cause *cause)
{
    for (size_t i = 0; i < ARRAY_SIZE(side_works); i++)
        if (stack_has(cause->stack, side_works[i].frames))
            return side_works[i].text;
    return NULL;
}
