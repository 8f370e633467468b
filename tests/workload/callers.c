/*
 * callers FILE STEP...: direct writes from functions whose names a test knows. It is built without
 * frame pointers, and static, so that it runs in a root of its own.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

enum {
    PAGE_BYTES = 4096
};

static _Alignas(PAGE_BYTES) char page[PAGE_BYTES];
static int fd;

/* Each caller writes an amount of its own, by which a test finds its call. */
static FRAME void store(size_t sectors)
{
    if (write(fd, page, sectors * 512) < 0)
        err(1, "write");
}

static FRAME void save_order(void)
{
    store(1);
}

/* Its frame is like the last one's, so the two stacks differ in one word. */
static FRAME void save_invoice(void)
{
    store(2);
}

static FRAME void *in_thread(void *unused)
{
    store(3);
    return unused;
}

static FRAME void from_jit(void)
{
    store(4);
}

/* It makes a frame, and calls its argument. */
static FRAME void compile_and_run(void)
{
#ifdef __x86_64__
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *memory = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

    FILE *map = fopen(path, "w");

    if (!map || memory == MAP_FAILED)
        err(1, "%s", path);
    memcpy(memory, code, sizeof(code));
    __builtin___clear_cache(memory, memory + sizeof(code));
    fprintf(map, "%p %zx replaced\n%p %zx Lshop/Cart;::save\n", (void *)memory, sizeof(code),
            (void *)memory, sizeof(code));
    fclose(map);
    ((void (*)(void (*)(void)))memory)(from_jit);
}

static FRAME void touch_mapping(void)
{
    const volatile char *mapped = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);

    if (mapped == MAP_FAILED)
        err(1, "mmap");
    (void)*mapped;
}

static FRAME void start_thread(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
        errx(1, "cannot run a thread");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {
        {"order", save_order},    {"invoice", save_invoice}, {"thread", start_thread},
        {"jit", compile_and_run}, {"fault", touch_mapping},
    };

    if (argc < 3)
        errx(2, "usage: callers FILE order|invoice|thread|jit|fault...");
    fd = open(argv[1], O_RDWR | O_CREAT | O_APPEND | O_DIRECT, 0600);
    if (fd < 0)
        err(1, "%s", argv[1]);
    for (int word = 2; word < argc; word++)
        for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++)
            if (strcmp(argv[word], steps[i].name) == 0)
                steps[i].run();
    return 0;
}
