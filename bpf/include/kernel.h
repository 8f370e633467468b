/*
 * The few kernel types and fields that the probes read, relocated at load, and their differences
 * between kernels. A `___suffix` marks another form of the same type.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/include/abi.h"

/* The helpers that read kernel memory are for GPL-compatible programs only. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct probe_config config SEC(".rodata.config");

typedef __u32 u32;
typedef __u64 u64;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *next;
};
struct hlist_node {
    struct hlist_node *next;
};
struct hlist_head {
    struct hlist_node *first;
};
typedef struct {
    long counter;
} atomic64_t;
struct mutex {
    atomic64_t owner;
};
struct rt_mutex_base {
    struct task_struct *owner;
};
struct mutex___rt {
    struct rt_mutex_base rtmutex;
};
struct rw_semaphore {
    atomic64_t owner;
};

/* Cgroups */
struct kernfs_node {
    struct kernfs_node *parent;
    const char *name;
    u64 id;
};
struct kernfs_node___rcu {
    struct kernfs_node *__parent;
};
struct cgroup_root {
    int hierarchy_id;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
    u64 serial_nr;
};
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};
struct css_set {
    struct cgroup *dfl_cgrp;
};
struct blkcg {
    struct cgroup_subsys_state css;
};
struct blkcg_gq {
    struct blkcg *blkcg;
};

/* Files */
struct sb_writers {
    unsigned short frozen;
};
struct super_block {
    struct sb_writers s_writers;
    u32 s_dev;
    unsigned long s_magic;
    struct dentry *s_root;
    struct mutex s_vfs_rename_mutex;
};
struct inode {
    unsigned short i_mode;
    struct super_block *i_sb;
    unsigned long i_ino;
    unsigned int i_nlink;
    u32 i_rdev;
    long long i_size;
    u32 i_generation;
    struct hlist_head i_dentry;
};
struct qstr {
    u32 hash;
    const unsigned char *name;
    u32 len;
};
struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
    struct super_block *d_sb;
    struct hlist_node d_alias;
};
struct dentry___d_u {
    union {
        struct hlist_node d_alias;
    } d_u;
};
struct vfsmount {
    struct dentry *mnt_root;
};
struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};
struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};
struct nameidata {
    struct path path;
};
struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_flags;
    long long f_pos;
    void *private_data;
};
struct file_lock {
    struct file_lock *fl_blocker;
    int fl_pid;
};
struct file_lock_core { /* from 6.9, the start of a lock and of a lease */
    struct file_lock_core *flc_blocker;
    int flc_pid;
};
struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};
struct files_struct {
    struct fdtable *fdt;
};
struct fs_struct {
    struct path pwd;
};
struct address_space {
    struct inode *host;
};
struct page {
    struct address_space *mapping;
};
struct folio {
    unsigned long _flags_1;
};
struct folio___order {
    unsigned char _folio_order;
};
struct kiocb {
    struct file *ki_filp;
    long long ki_pos;
};
struct iomap_dio {
    struct kiocb *iocb;
    long long size;
    struct {
        struct task_struct *waiter;
    } submit;
};

/* Tasks */
struct ns_common {
    unsigned int inum;
};
struct pid_namespace {
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned int level;
    struct upid numbers[1];
};
struct thread_info {
    unsigned long flags;
    u32 status;
    u32 cpu;
};
struct swap_io_ctx { /* where it exists, it is the first argument of swap_read_folio() */
    int unused;
};
struct callback_head {
    struct callback_head *next;
};
struct cfs_rq {
    int throttle_count;
};
struct sched_entity {
    struct cfs_rq *cfs_rq;
    u64 sum_exec_runtime;
};
struct percpu_counter {
    int64_t count;
};
struct mm_rss_stat {
    atomic64_t count[4];
};
struct mm_struct___atomic {
    struct mm_rss_stat rss_stat; /* through 6.1 */
};
struct mm_struct {
    struct percpu_counter rss_stat[4];
    unsigned long arg_start;
    unsigned long start_code;
    unsigned long start_stack;
    unsigned long exec_vm;
};
struct thread_struct {
    unsigned long fsbase; /* x86 */
    struct {
        unsigned long tp_value;
    } uw; /* arm64 */
};
struct cfs_bandwidth {
    u64 throttled_time;
};
struct task_group {
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
};
struct task_io_accounting {
    u64 syscr;
    u64 syscw;
};
struct task_struct {
    struct thread_info thread_info;
    unsigned int __state;
    void *stack;
    unsigned int flags;
    unsigned int in_iowait : 1;
    unsigned int in_memstall : 1;
    int pid;
    int tgid;
    struct task_struct *real_parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    void *worker_private;
    u64 start_time;
    struct sched_entity se;
    struct task_group *sched_task_group;
    struct callback_head sched_throttle_work;
    bool throttled;
    unsigned long nvcsw;
    unsigned long nivcsw;
    unsigned long min_flt;
    unsigned long maj_flt;
    char comm[16];
    struct mm_struct *mm;
    struct nameidata *nameidata;
    struct task_io_accounting ioac;
    struct fs_struct *fs;
    struct files_struct *files;
    struct bio_list *bio_list;
    struct css_set *cgroups;
    struct bpf_local_storage *bpf_storage;
    int prio;
    int on_cpu;
    int exit_code;
    int pagefault_disabled;
    struct nsproxy *nsproxy;
    struct thread_struct thread;
};
struct task_struct___cpu {
    unsigned int cpu;
};
struct kthread {
    void *data;
};
struct worker {
    void (*current_func)(void *);
};
struct bpf_iter__task {
    struct task_struct *task;
};
#if defined(__TARGET_ARCH_x86)
struct pt_regs {
    unsigned long bp, bx, r10, r9, r8, cx, dx, si, di, orig_ax;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
    u64 regs[31];
    u64 orig_x0;
    int syscallno;
};
#endif

/* The block layer */
struct gendisk {
    int major;
    int first_minor;
    char disk_name[32];
    struct request_queue *queue;
};
struct block_device {
    u32 bd_dev;
    struct gendisk *bd_disk;
};
struct blk_mq_ops {
    void *queue_rq;
};
struct request_queue {
    void *queuedata;
    const struct blk_mq_ops *mq_ops;
    struct gendisk *disk;
};
struct bio_vec {
    struct page *bv_page;
    unsigned int bv_len;
    unsigned int bv_offset;
};
struct bvec_iter {
    u64 bi_sector;
    unsigned int bi_size;
    unsigned int bi_idx;
    unsigned int bi_bvec_done;
};
struct bvec_iter___offset {
    unsigned int bi_offset;
};
struct bio {
    struct bio *bi_next;
    struct block_device *bi_bdev;
    unsigned int bi_opf;
    unsigned short bi_ioprio;
    unsigned short bi_flags;
    unsigned char bi_status;
    struct bvec_iter bi_iter;
    void (*bi_end_io)(struct bio *);
    void *bi_private;
    struct blkcg_gq *bi_blkg;
    unsigned short bi_vcnt;
    struct bio_vec *bi_io_vec;
};
struct bio___offset {
    struct bvec_iter___offset bi_iter;
};
struct blk_flush_queue {
    unsigned int flush_running_idx : 1;
    struct list_head flush_queue[2];
};
struct blk_mq_hw_ctx {
    struct blk_flush_queue *fq;
    unsigned int queue_num;
};
struct request {
    struct request_queue *q;
    struct blk_mq_hw_ctx *mq_hctx;
    unsigned int cmd_flags;
    unsigned int rq_flags;
    unsigned int __data_len;
    u64 __sector;
    struct bio *bio;
    struct bio *biotail;
    struct list_head queuelist;
    u64 start_time_ns;
};
struct request___flush_list {
    struct {
        struct list_head list;
    } flush;
};

/* The rest of the system */
struct irqaction {
    const char *name;
};
struct timer_list {
    void (*function)(struct timer_list *);
};
struct hrtimer {
    int (*function)(struct hrtimer *);
};
struct work_struct {
    void (*func)(struct work_struct *);
};
struct linux_binprm {
    const char *filename;
};
struct kernel_siginfo {
    int si_code;
};
struct nsproxy {
    struct ipc_namespace *ipc_ns;
};
struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_pgoff;
    struct file *vm_file;
};
struct socket {
    struct sock *sk;
};
struct in6_addr {
    int unused;
};
struct sock_common {
    u32 skc_daddr;
    u32 skc_rcv_saddr;
    unsigned short skc_dport;
    unsigned short skc_num;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
    struct in6_addr skc_v6_rcv_saddr;
};
struct unix_sock {
    struct sock *peer;
};
enum pageflags {
    PG_swapbacked
};

/* io_uring */
struct io_cqe {
    int res;
    int fd;
};
struct io_wq_work {
    int cancel_seq;
};
struct io_worker {
    struct io_wq_work *cur_work;
};
struct io_fixed_file {
    unsigned long file_ptr;
};
struct io_rsrc_node {
    unsigned long file_ptr;
};
struct io_rsrc_data {
    unsigned int nr;
    struct io_rsrc_node **nodes;
};
struct io_file_table {
    struct io_fixed_file *files;
    struct io_rsrc_data data;
};
struct io_ring_ctx {
    struct io_file_table file_table;
    unsigned int nr_user_files;
};
struct io_kiocb {
    struct file *file;
    unsigned char opcode;
    unsigned int flags;
    struct io_cqe cqe;
    struct io_ring_ctx *ctx;
    struct io_wq_work work;
};
struct io_rw {
    struct kiocb kiocb;
    u64 addr;
    u32 len;
    int flags;
};
struct io_sync {
    int flags;
};

#pragma clang attribute pop

/* Constants that have not moved since 5.15 */
enum {
    PF_IO_WORKER = 0x10,
    PF_WQ_WORKER = 0x20,
    PF_MEMALLOC = 0x800,
    PF_KTHREAD = 0x200000,
    TASK_STATE_INTERRUPTIBLE = 0x1,
    TASK_STATE_UNINTERRUPTIBLE = 0x2,
    TASK_STATE_STOPPED = 0xc, /* by a signal or a debugger */
    TASK_STATE_DEAD = 0x80,
    TASK_STATE_NOLOAD = 0x400,
    TASK_STATE_RT_LOCK = 0x1000, /* on PREEMPT_RT, a spinlock sleeps */
    MODE_TYPE = 0170000,
    MODE_PIPE = 0010000,
    MODE_CHARACTER = 0020000,
    MODE_DIRECTORY = 0040000,
    MODE_BLOCK = 0060000,
    MODE_REGULAR = 0100000,
    MODE_SOCKET = 0140000,
    OPEN_APPEND = 02000,
    OPEN_DSYNC = 010000,
    PER_CALL_SYNC = 0x6, /* RWF_DSYNC and RWF_SYNC */
    PER_CALL_APPEND = 0x10,
    REQ_FIRST_STABLE_FLAG = 11,
    REQ_OP_BITS = 0xff,
    REQ_OP_WRITE = 1,
    REQ_OP_FLUSH = 2,
    CURRENT_DIRECTORY_FD = -100,
    MAX_ERRNO = 4095,
};

#define OFFSET_OF(type, field) \
    __builtin_preserve_field_info(((type *)0)->field, BPF_FIELD_BYTE_OFFSET)
#define ONCE(value) (*(volatile typeof(value) *)&(value))

/*
 * A function with a frame of its own that may take typed pointers. It must return a number, and be
 * kept from losing that: the verifier refuses a stack address that is left in the register.
 */
#define SUBPROGRAM static __noinline __attribute__((used))

extern void *bpf_rdonly_cast(const void *pointer, u32 type_id) __ksym __weak;

/* Follows a chain of fields. `pointer` is worked out first, or its own fields would be relocated.
 */
#define PROBE(pointer, ...)                 \
    ({                                      \
        typeof(pointer) probed = (pointer); \
        BPF_CORE_READ(probed, __VA_ARGS__); \
    })

/*
 * From 6.2 a cast tells the verifier a pointer's type, which makes reading a field a load; before,
 * that takes a helper call of some eighty instructions. An object is built for one way: before
 * 5.16 the verifier refuses a call of a function that it lacks, even where it is never reached.
 */
#ifndef DIRECT_READS
#define DIRECT_READS 0
#endif
#define CAST(pointer) \
    ((typeof(pointer))bpf_rdonly_cast(pointer, bpf_core_type_id_kernel(typeof(*(pointer)))))
#define TYPED(pointer) (DIRECT_READS ? CAST(pointer) : (pointer))

/*
 * Each time that the verifier passes a load of a pointer from a tracepoint's own argument or task,
 * it searches all of BTF four times. Through TYPED it does not, at ten instructions a run.
 */
#define POINTER_IN(object, field) (TYPED(object)->field)

/* READ takes any pointer. FOLLOW needs one from a tracepoint, TYPED, READ or FOLLOW. */
#define READ(pointer, field) (DIRECT_READS ? CAST(pointer)->field : PROBE(pointer, field))
#define FOLLOW(pointer, field) (DIRECT_READS ? (pointer)->field : PROBE(pointer, field))

/*
 * The verifier allows no arithmetic on a typed pointer, but a byte swap gives a plain number. By
 * 7.3 any pointer that is loaded from a field counts as typed, even one to a function or to void.
 */
static __always_inline u64 address_of(const volatile void *pointer)
{
    u64 address = (u64)pointer;

    asm("%0 = le64 %0" : "+r"(address));
    return address;
}

/* Zero where nothing is mapped. */
static __always_inline u64 read_word(u64 address)
{
    u64 word;

    if (DIRECT_READS)
        return address_of(CAST((struct list_head *)address)->next);
    bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
    return word;
}

static __always_inline u32 read_int(u64 address)
{
    u32 value;

    bpf_probe_read_kernel(&value, sizeof(value), (const void *)address);
    return value;
}

static __always_inline struct kernfs_node *kernfs_parent(const struct kernfs_node *node)
{
    if (bpf_core_field_exists(node->parent))
        return PROBE(node, parent);
    return PROBE((struct kernfs_node___rcu *)node, __parent);
}

static __always_inline u32 task_cpu(const struct task_struct *task)
{
    if (bpf_core_field_exists(task->thread_info.cpu))
        return task->thread_info.cpu;
    return ((const struct task_struct___cpu *)task)->cpu;
}

static __always_inline bool task_is_on_cpu(const struct task_struct *task)
{
    return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD(task, on_cpu);
}

/* There, every lock that can sleep is built on an rt_mutex. */
static __always_inline bool kernel_is_realtime(void)
{
    return bpf_core_field_exists(((struct mutex___rt *)0)->rtmutex);
}

/* One of the inode's names, or NULL. */
static __always_inline struct dentry *inode_alias(const struct inode *inode)
{
    u64 node = (u64)PROBE(inode, i_dentry.first);

    if (!node)
        return NULL;
    if (bpf_core_field_exists(((struct dentry___d_u *)0)->d_u))
        return (struct dentry *)(node - OFFSET_OF(struct dentry___d_u, d_u.d_alias));
    return (struct dentry *)(node - OFFSET_OF(struct dentry, d_alias));
}

/* Read as a field that points to a file, the result needs no cast of its own. */
static __always_inline const struct file *read_file_pointer(u64 address)
{
    return READ((struct kiocb *)(address - OFFSET_OF(struct kiocb, ki_filp)), ki_filp);
}

static __always_inline u32 disk_number(const struct gendisk *disk)
{
    return DEVICE_NUMBER(disk->major, disk->first_minor);
}

static __always_inline bool is_passthrough(u32 request_flags)
{
    return config.ops[request_flags & (sizeof(config.ops) - 1)] == OP_PASSTHROUGH;
}

static __always_inline u32 bio_vector_done(const struct bio *bio)
{
    if (bpf_core_field_exists(bio->bi_iter.bi_bvec_done))
        return bio->bi_iter.bi_bvec_done;
    return ((const struct bio___offset *)bio)->bi_iter.bi_offset;
}

/* Through 6.4 a request waits for a flush on a list of its own. */
static __always_inline u32 flush_link_offset(void)
{
    if (bpf_core_field_exists(((struct request___flush_list *)0)->flush.list))
        return OFFSET_OF(struct request___flush_list, flush.list);
    return OFFSET_OF(struct request, queuelist);
}

/* The first words of a struct page, whose names change more often than their places. */
struct page_words {
    u64 flags;
    u64 compound; /* odd in a tail page: the head's address, or later a mask for finding it */
    u64 unused;
    u64 mapping; /* tagged in its low bits unless it is a file's */
    u64 index;
};

static __always_inline void read_page_words(u64 page, struct page_words *words)
{
    if (!DIRECT_READS) {
        bpf_probe_read_kernel(words, sizeof(*words), (const void *)page);
        return;
    }
    words->compound = read_word(page + offsetof(struct page_words, compound));
    words->mapping = read_word(page + offsetof(struct page_words, mapping));
    words->index = read_word(page + offsetof(struct page_words, index));
}

/* Fills `words` from the head of the page's folio, and returns how far into that the page is. */
static __always_inline u64 read_folio_of(u64 page, struct page_words *words)
{
    read_page_words(page, words);
    if (!(words->compound & 1))
        return 0;

    bool is_mask = (int64_t)words->compound > -(1LL << 32);
    u64 head = (is_mask ? page & words->compound : words->compound) & ~1ULL;

    read_page_words(head, words);
    return (page - head) / bpf_core_type_size(struct page);
}

static __always_inline u32 folio_order(u64 folio)
{
    u64 second = folio + bpf_core_type_size(struct page);

    /* The page after a small folio belongs to another, and so is no tail. */
    if (!(read_word(second + offsetof(struct page_words, compound)) & 1))
        return 0;
    if (bpf_core_field_exists(((struct folio___order *)0)->_folio_order))
        return PROBE((struct folio___order *)folio, _folio_order) & 31;
    return bpf_core_field_exists(((struct folio *)0)->_flags_1) ? read_word(second) & 31 : 0;
}

static __always_inline struct file *io_uring_fixed_file(const struct io_ring_ctx *ring, u32 index)
{
    u64 tagged = 0;

    if (bpf_core_field_exists(ring->nr_user_files)) {
        if (index < PROBE(ring, nr_user_files))
            tagged = read_word((u64)PROBE(ring, file_table.files) + index * sizeof(u64));
    } else if (index < PROBE(ring, file_table.data.nr)) {
        u64 node = read_word((u64)PROBE(ring, file_table.data.nodes) + index * sizeof(u64));

        tagged = PROBE((struct io_rsrc_node *)node, file_ptr);
    }
    return TYPED((struct file *)(tagged & ~7ULL));
}

#if defined(__TARGET_ARCH_x86)

enum {
    OPEN_DIRECT = 040000
};

static __always_inline bool is_32_bit_call(const struct task_struct *task)
{
    return task->thread_info.status & 0x2; /* TS_COMPAT */
}

static __always_inline u64 thread_pointer(const struct task_struct *task)
{
    return task->thread.fsbase;
}

/* Negative when the kernel was entered by a fault or an interrupt. */
static __always_inline int syscall_number(const struct pt_regs *regs)
{
    return (int)regs->orig_ax;
}

static __always_inline void syscall_arguments(const struct pt_regs *regs, bool narrow, u64 *args)
{
    if (narrow) {
        args[0] = (u32)regs->bx;
        args[1] = (u32)regs->cx;
        args[2] = (u32)regs->dx;
        args[3] = (u32)regs->si;
        args[4] = (u32)regs->di;
        args[5] = (u32)regs->bp;
        asm volatile("" ::: "memory"); /* merged with the other branch, it cannot be relocated */
    } else {
        args[0] = regs->di;
        args[1] = regs->si;
        args[2] = regs->dx;
        args[3] = regs->r10;
        args[4] = regs->r8;
        args[5] = regs->r9;
    }
}

#elif defined(__TARGET_ARCH_arm64)

enum {
    OPEN_DIRECT = 0200000
};

static __always_inline bool is_32_bit_call(const struct task_struct *task)
{
    return task->thread_info.flags & (1 << 22); /* TIF_32BIT */
}

static __always_inline u64 thread_pointer(const struct task_struct *task)
{
    return task->thread.uw.tp_value;
}

static __always_inline int syscall_number(const struct pt_regs *regs)
{
    return regs->syscallno;
}

static __always_inline void syscall_arguments(const struct pt_regs *regs, bool narrow, u64 *args)
{
    (void)narrow;
    args[0] = regs->orig_x0;
    args[1] = regs->regs[1];
    args[2] = regs->regs[2];
    args[3] = regs->regs[3];
    args[4] = regs->regs[4];
    args[5] = regs->regs[5];
}

#endif

static __always_inline const struct pt_regs *user_registers(struct task_struct *task)
{
    return (const struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline bool is_user_thread(const struct task_struct *task)
{
    return task->pid && !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

static __always_inline bool on_own_stack(const void *context, struct task_struct *task)
{
    return task->pid && context >= task->stack && context <= (const void *)user_registers(task);
}

/*
 * The preemption count is out of reach without CONFIG_KALLSYMS_ALL. But a tracepoint's `context`
 * lies on the stack in use, and an interrupt either has a stack of its own or came from user mode.
 * A page fault looks like the latter.
 */
static __always_inline bool in_interrupt(const void *context, struct task_struct *task)
{
    if (!task->pid || context < task->stack)
        return true;

    const struct pt_regs *regs = user_registers(task);

    return context > (const void *)regs || (is_user_thread(task) && syscall_number(regs) < 0);
}
