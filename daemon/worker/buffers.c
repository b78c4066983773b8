/* The life of a buffer. */
#include "daemon/worker/buffers.h"

#include "daemon/worker/meter.h"
#include "daemon/worker/worker.h"

#include <utlist.h>

enum {
    MAX_HOST_BUFFERS = 32768, /* each is a mapping, of which Linux allows a process 65,530 */
    RECORD_BYTES = 512,       /* for its struct, its handle and its name */
    UNPIN_COUNT = 256,
    UNPIN_BYTES = 256 << 20
};

static struct buffer *published;
static int host_buffers;

static struct {
    struct buffer *first;
    size_t count, bytes;
} to_unpin;

static size_t held_bytes(const struct buffer *buffer)
{
    if (buffer->place == ON_HOST)
        return os_shared_span(buffer->bytes);
    return buffer->bytes ? buffer->bytes : 1;
}

static size_t host_cost(const struct buffer *buffer)
{
    return RECORD_BYTES + (buffer->place == ON_HOST ? held_bytes(buffer) : 0);
}

static bool charge(const struct buffer *buffer, struct error *error)
{
    if (!account_take(buffer->account, PINNED_MEMORY, host_cost(buffer), error))
        return false;
    if (buffer->place != ON_HOST || account_take(buffer->account, PINNED_BUFFERS, 1, error))
        return true;
    account_give(buffer->account, PINNED_MEMORY, host_cost(buffer));
    return false;
}

static bool could_fit_later(const struct account *account, enum resource resource, size_t amount)
{
    int64_t quota = account->quotas[resource];
    return amount <= (size_t)quota && account_total(account, resource) > quota - (int64_t)amount;
}

bool buffer_lacks_room(const struct account *account, enum place place, size_t bytes)
{
    const struct buffer buffer = {.bytes = bytes, .place = place};
    return could_fit_later(account, PINNED_MEMORY, host_cost(&buffer)) ||
           (place == ON_HOST ? could_fit_later(account, PINNED_BUFFERS, 1)
                             : could_fit_later(account, DEVICE_MEMORY, held_bytes(&buffer)));
}

struct buffer *buffer_new(struct account *account, enum place place, size_t bytes,
                          struct error *error)
{
    if (place == ON_HOST && host_buffers == MAX_HOST_BUFFERS) {
        error_set(error, GPUC_E_LIMIT, "the worker has its limit of %d host buffers", host_buffers);
        return nullptr;
    }
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        error_set(error, GPUC_E_NO_MEMORY, "the daemon has no memory for another buffer");
        return nullptr;
    }
    *buffer = (struct buffer){
        .bytes = bytes, .place = place, .holders = 1, .account = account, .shared = OS_NO_HANDLE};
    if (!charge(buffer, error)) {
        free(buffer);
        return nullptr;
    }
    host_buffers += place == ON_HOST;
    return buffer;
}

static bool fill_host(struct buffer *buffer, struct error *error)
{
    size_t bytes = held_bytes(buffer);
    buffer->shared = os_shared_create(bytes);
    if (buffer->shared == OS_NO_HANDLE)
        return fail(error, GPUC_E_LIMIT, "the daemon has no descriptor left for host memory");
    buffer->host = os_shared_map(buffer->shared, bytes, true);
    if (buffer->host)
        buffer->address =
            worker.backend->pin ? worker.backend->pin(buffer->host, bytes) : buffer->host;
    return buffer->address ||
           fail(error, GPUC_E_NO_MEMORY, "no room for %zu bytes of host memory", buffer->bytes);
}

bool buffer_fill(struct buffer *buffer, struct executor *executor, struct error *error)
{
    if (buffer->place == ON_HOST)
        return fill_host(buffer, error);
    buffer->address = executor_alloc(executor, held_bytes(buffer), error);
    return buffer->address &&
           worker.backend->zero(executor->stream, buffer->address, held_bytes(buffer), error);
}

static void empty(struct chore *chore)
{
    const struct buffer *buffer = CONTAINER(chore, struct buffer, emptying);
    os_shared_empty(buffer->host, held_bytes(buffer));
}

static void unmap(struct chore *chore)
{
    struct buffer *buffer = CONTAINER(chore, struct buffer, unmapping);
    os_shared_unmap(buffer->host, held_bytes(buffer));
    free(buffer);
}

static void unpin(const struct buffer *buffer)
{
    if (buffer->address && worker.backend->unpin)
        worker.backend->unpin(buffer->host);
    host_buffers--;
}

static void unpin_all(void)
{
    for (struct buffer *buffer = to_unpin.first, *next; buffer; buffer = next) {
        next = buffer->next_to_unpin;
        unpin(buffer);
        sweeper_add(&buffer->unmapping, unmap, held_bytes(buffer));
    }
    to_unpin.first = nullptr;
    to_unpin.count = to_unpin.bytes = 0;
}

/* Unpinning stalls the whole device, so it is done for many buffers at once. */
static void release_host(struct buffer *buffer)
{
    to_unpin.bytes += held_bytes(buffer);
    if (++to_unpin.count < UNPIN_COUNT && to_unpin.bytes < UNPIN_BYTES &&
        worker.backend->is_accelerator) {
        LL_PREPEND2(to_unpin.first, buffer, next_to_unpin);
        sweeper_add(&buffer->emptying, empty, held_bytes(buffer));
        return;
    }
    unpin_all();
    unpin(buffer); /* first, since whoever lets go of the pages last has to free them */
    sweeper_add(&buffer->emptying, empty, held_bytes(buffer));
    sweeper_add(&buffer->unmapping, unmap, held_bytes(buffer));
}

static void withdraw(struct buffer *buffer)
{
    HASH_DEL(published, buffer);
    free(buffer->key);
    buffer->key = nullptr;
}

void buffer_release(struct buffer *buffer)
{
    if (--buffer->holders)
        return;
    if (buffer->key) {
        pack_string(worker_message("withdrawn"), buffer->key);
        worker_tell();
        withdraw(buffer);
    }
    account_give(buffer->account, PINNED_MEMORY, host_cost(buffer));
    account_give(buffer->account, PINNED_BUFFERS, buffer->place == ON_HOST);
    os_close(buffer->shared);
    worker_tidy_later();
    if (buffer->host) {
        release_host(buffer);
        return;
    }
    if (buffer->address)
        meter_free(buffer->account, buffer->address, held_bytes(buffer));
    if (buffer->granted_bytes) {
        msgpack_pack_uint64(worker_message("release"), buffer->granted_bytes);
        worker_tell();
    }
    host_buffers -= buffer->place == ON_HOST;
    free(buffer);
}

static struct buffer *find_published(const char *key)
{
    struct buffer *buffer;
    HASH_FIND_STR(published, key, buffer);
    return buffer;
}

bool buffer_publish(struct buffer *buffer, const char *key, struct error *error)
{
    if (buffer->place != ON_DEVICE)
        return fail(error, GPUC_E_INVALID,
                    "buffer is host memory; only device memory can be shared");
    if (buffer->key)
        return !strcmp(buffer->key, key) ||
               fail(error, GPUC_E_INVALID, "buffer is already published under another name");
    if (!(buffer->key = strdup(key)))
        return fail(error, GPUC_E_NO_MEMORY, "the daemon has no memory for a name");
    struct buffer *replaced = find_published(key);
    if (replaced)
        withdraw(replaced);
    HASH_ADD_KEYPTR(hh, published, buffer->key, strlen(buffer->key), buffer);
    if (!buffer->hh.tbl) {
        free(buffer->key);
        buffer->key = nullptr;
        return fail(error, GPUC_E_NO_MEMORY, "the daemon has no memory for a name");
    }
    buffer->read_only = true;
    pack_string(worker_message("published"), key);
    worker_tell();
    return true;
}

struct buffer *buffer_open(const char *key)
{
    struct buffer *buffer = find_published(key);
    if (buffer)
        buffer->holders++;
    return buffer;
}

void buffers_tidy(void)
{
    unpin_all();
    worker.backend->trim();
}
