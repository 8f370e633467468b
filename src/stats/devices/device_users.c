#include "stats/devices/device_users.h"

#include "base/memory.h"
#include "explain/culprit.h"
#include "model/evidence/device_load.h"

static bool is_for(const struct device_user *user, const struct io *io)
{
    return user->device == io->device &&
           (user->process == io->principal ||
            culprits_alike(&(struct culprit){user->process}, &(struct culprit){io->principal}));
}

static struct device_user *user_for(struct device_users *users, const struct io *io)
{
    uint64_t hash;

    if (users->last && is_for(users->last, io))
        return users->last;
    memcpy(&hash, io->principal->comm, sizeof(hash));
    hash += (uintptr_t)io->device + (uintptr_t)io->principal->cgroup;

    struct device_user *first = map_get(&users->by_hash, hash);
    struct device_user *user = first;

    while (user && !is_for(user, io))
        user = user->same_hash;
    if (!user) {
        struct load own = io_load(io);

        user = xmalloc(sizeof(*user));
        *user = (struct device_user){
            io->device, io->principal, .active.from_ns = io->complete_ns - io->busy_ns,
            .device_before = load_less(&io->device->load->totals, &own), .same_hash = first};
        map_put(&users->by_hash, hash, user);
        vec_push(&users->users, user);
    }
    return users->last = user;
}

static void on_io(void *context, const struct io *io)
{
    struct device_users *users = context;

    /* On any partition: they share the disk. */
    if (!io->principal || !selection_has_time(users->scope.selection, io->complete_ns))
        return;

    struct device_user *user = user_for(users, io);
    struct load load = io_load(io);

    load_add(&user->load, &load);
    user->active.to_ns = io->complete_ns;
    user->device_after = io->device->load->totals;
}

void device_users_observe(struct device_users *users, struct scope scope)
{
    *users = (struct device_users){scope};
    model_observe(scope.model, &(struct observer){users, .io = on_io});
}

void device_users_free(struct device_users *users)
{
    vec_for_each (user, &users->users)
        free(*user);
    vec_free(&users->users);
    map_free(&users->by_hash);
}
