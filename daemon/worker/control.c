/* The control methods. Each starts only when the connection's earlier work is complete. */
#include "daemon/methods.h"
#include "daemon/platform/process.h"
#include "daemon/publication.h"
#include "daemon/worker/connection.h"
#include "daemon/worker/worker.h"

#include <stdlib.h>

enum { QUICK_ALLOC_BYTES = 1 << 20 };

static bool reply_nil(struct call *call)
{
    msgpack_pack_nil(reply_begin(&call->flight));
    reply_send(call->connection, &call->flight);
    return true;
}

/* Sends the reply that has been packed, with the memory that its token names. */
static bool reply_with_memory(struct connection *connection, os_handle shared, struct error *error)
{
    struct link *link = &connection->link;
    msgpack_sbuffer *reply = &link_writer()->buffer;
    ptrdiff_t sent = -1;
    if (!link_writer()->failed)
        sent = share_write(&link->pipe, uv_buf_init(reply->data, (unsigned)reply->size), shared);
    if (sent < 0)
        return fail(error, GPUC_E_LIMIT,
                    "shared memory cannot be sent until earlier replies are read");
    reply->size -= (size_t)sent;
    memmove(reply->data, reply->data + sent, reply->size);
    if (reply->size)
        link_send(link, link_writer());
    return true;
}

static bool hello(struct call *call)
{
    struct connection *connection = call->connection;
    msgpack_object wish = wire_field(call->message.params.ptr[0], "ring");
    bool wants_ring = wish.type == MSGPACK_OBJECT_BOOLEAN && wish.via.boolean;
    if (connection->has_begun)
        return fail(&call->error, GPUC_E_INVALID,
                    "hello must come before anything that needs a device");
    os_handle shared = wants_ring ? os_shared_create(sizeof(struct ring)) : OS_NO_HANDLE;
    if (shared != OS_NO_HANDLE)
        connection->ring = os_shared_map(shared, sizeof(struct ring), false);
    connection->ring_is_awake = connection->ring;
    bool ok = !wants_ring || connection->ring ||
              fail(&call->error, shared == OS_NO_HANDLE ? GPUC_E_LIMIT : GPUC_E_NO_MEMORY,
                   "the daemon has no %s left for a ring",
                   shared == OS_NO_HANDLE ? "descriptor" : "memory");
    msgpack_packer *packer = reply_begin(&call->flight);
    msgpack_pack_map(packer, 5 + wants_ring);
    pack_integer_field(packer, "protocol", PROTOCOL_VERSION);
    pack_text_field(packer, "kind", worker.backend->kind);
    pack_text_field(packer, "name", worker.description.name);
    pack_integer_field(packer, "spin_us", worker.backend->spin_us);
    pack_integer_field(packer, "worker_pid", uv_os_getpid());
    if (ok && wants_ring) {
        pack_integer_field(packer, "ring", share_token(&connection->link.pipe, shared));
        ok = reply_with_memory(connection, shared, &call->error);
    } else if (ok) {
        reply_send(connection, &call->flight);
    }
    os_close(shared);
    return ok;
}

static bool ask_for_status(struct call *call)
{
    msgpack_pack_uint64(worker_message("status"), call->connection->seat);
    worker_tell();
    return true;
}

static bool status(struct call *call)
{
    msgpack_sbuffer *answer = &call->connection->answer;
    msgpack_pack_bin_body(reply_begin(&call->flight), answer->data,
                          answer->size); /* packed already */
    reply_send(call->connection, &call->flight);
    free(msgpack_sbuffer_release(answer));
    return true;
}

static bool refuse_on_a_device(struct call *call)
{
    return fail(&call->error, GPUC_E_INVALID,
                "%s must be a request on a connection that has not needed a device",
                job_name(&call->task.job));
}

static bool api_info(struct call *call)
{
    methods_describe(reply_begin(&call->flight));
    reply_send(call->connection, &call->flight);
    return true;
}

bool control_take_error(struct call *call)
{
    struct connection *connection = call->connection;
    if (!connection->held_error)
        return true;
    call->error = *connection->held_error;
    free(connection->held_error);
    connection->held_error = nullptr;
    if (connection->ring)
        ring_set_failed(connection->ring, false);
    return false;
}

static bool wait_for_jobs(struct call *call)
{
    return control_take_error(call) && reply_nil(call);
}

static bool fill_buffer(void *buffer, struct executor *executor, struct error *error)
{
    return buffer_fill(buffer, executor, error);
}

static bool deliver_buffer(struct connection *connection, const struct flight *flight, bool ran,
                           struct error *error)
{
    struct buffer *buffer = flight->payload;
    uint64_t handle = ran ? handles_add(&connection->handles, HANDLE_BUFFER, buffer, error) : 0;
    if (!handle) {
        buffer_release(buffer);
        return false;
    }
    buffer->payer = connection;
    counter_add(&connection->counters->memory_bytes, (int64_t)buffer->bytes);
    counter_add(&worker.board->total.memory_bytes, (int64_t)buffer->bytes);
    msgpack_packer *packer = reply_begin(flight);
    msgpack_pack_array(packer, 2);
    msgpack_pack_uint64(packer, handle);
    if (buffer->place == ON_DEVICE) {
        msgpack_pack_nil(packer);
        reply_send(connection, flight);
        return true;
    }
    msgpack_pack_int64(packer, share_token(&connection->link.pipe, buffer->shared));
    bool sent = reply_with_memory(connection, buffer->shared, error);
    os_close(buffer->shared);
    buffer->shared = OS_NO_HANDLE;
    if (!sent) {
        handles_remove(&connection->handles, handle);
        connection_release_buffer(connection, buffer);
    }
    return sent;
}

/* Asking for nothing brings the worker's charge up to date. */
static bool reserve(struct connection *connection, size_t bytes)
{
    msgpack_packer *packer = worker_message("reserve");
    msgpack_pack_array(packer, 2);
    msgpack_pack_uint64(packer, connection->seat);
    msgpack_pack_uint64(packer, connection->asked_bytes = bytes);
    worker_tell();
    return true;
}

void control_unreserve(struct connection *connection)
{
    if (!connection->asked_bytes)
        return;
    connection->asked_bytes = 0;
    msgpack_pack_uint64(worker_message("unreserve"), connection->seat);
    worker_tell();
}

static enum place place_asked(const struct call *call)
{
    return wire_equals(call->message.params.ptr[0].via.str, "device") ? ON_DEVICE : ON_HOST;
}

static size_t bytes_asked(const struct call *call)
{
    return (size_t)call->task.job.value[V_N];
}

static bool await_room(struct call *call)
{
    return room_is_awaited(call->connection, place_asked(call), bytes_asked(call));
}

static bool ask_to_alloc(struct call *call)
{
    return reserve(call->connection, place_asked(call) == ON_DEVICE ? bytes_asked(call) : 0);
}

/* Fails if the supervisor was asked, and refused. */
static bool take_grant(struct call *call)
{
    msgpack_sbuffer *answer = &call->connection->answer;
    msgpack_unpacked refusal = {0};
    if (!answer->size)
        return true;
    bool ok = msgpack_unpack_next(&refusal, answer->data, answer->size, &(size_t){0}) ==
                  MSGPACK_UNPACK_SUCCESS ||
              fail(&call->error, GPUC_E_NO_MEMORY, "the daemon has no memory for another buffer");
    if (ok && refusal.data.type == MSGPACK_OBJECT_STR) {
        error_parse(&call->error, refusal.data.via.str.ptr, refusal.data.via.str.size);
        ok = false;
    }
    msgpack_unpacked_destroy(&refusal);
    free(msgpack_sbuffer_release(answer));
    return ok;
}

static bool prepare_buffer(struct call *call)
{
    enum place place = place_asked(call);
    size_t bytes = bytes_asked(call);
    if (place == ON_HOST && !wire_equals(call->message.params.ptr[0].via.str, "host"))
        return fail(&call->error, GPUC_E_INVALID, "alloc: kind must be \"device\" or \"host\"");
    call->task.payload = buffer_new(call->connection->link.payer, place, bytes, &call->error);
    call->task.run = fill_buffer;
    call->task.may_block = bytes > QUICK_ALLOC_BYTES;
    call->flight.conclude = deliver_buffer;
    return call->task.payload;
}

static bool alloc(struct call *call)
{
    struct connection *connection = call->connection;
    connection->wish.looks = 0;
    control_follow_quota(connection->link.payer); /* a reload may have changed it */
    if (!take_grant(call) || !prepare_buffer(call)) {
        control_unreserve(connection);
        return false;
    }
    struct buffer *buffer = call->task.payload;
    buffer->granted_bytes = connection->asked_bytes;
    connection->asked_bytes = 0;
    return true;
}

static struct buffer *named_buffer(struct call *call)
{
    return handles_find(&call->connection->handles, HANDLE_BUFFER,
                        call->message.params.ptr[0].via.u64, "buffer", &call->error);
}

static bool drop_buffer(struct call *call)
{
    struct buffer *buffer = named_buffer(call);
    if (!buffer)
        return false;
    handles_remove(&call->connection->handles, call->message.params.ptr[0].via.u64);
    connection_release_buffer(call->connection, buffer);
    return true;
}

/* The buffer goes first, so that its charge has gone too by the time of the answer. */
static bool ask_to_free(struct call *call)
{
    return drop_buffer(call) && reserve(call->connection, 0);
}

static bool free_buffer(struct call *call)
{
    msgpack_sbuffer *answer = &call->connection->answer;
    if (!answer->size)
        return drop_buffer(call) && reply_nil(call);
    free(msgpack_sbuffer_release(answer));
    return reply_nil(call);
}

void control_follow_quota(const struct account *account)
{
    bool must_ask = worker.is_private && account->quotas[DEVICE_MEMORY] < UNLIMITED;
    control_methods[DO_ALLOC].ask = must_ask ? ask_to_alloc : nullptr;
    control_methods[DO_FREE].ask = must_ask ? ask_to_free : nullptr;
}

static bool read_key(struct call *call, int index, char key[PUBLICATION_KEY_BYTES])
{
    char name[PUBLISHED_NAME_BYTES];
    if (!wire_copy_string(call->message.params.ptr[index], name, sizeof name) || !name[0])
        return fail(&call->error, GPUC_E_INVALID, "name must have 1 to %zu bytes, none of them 0",
                    sizeof name - 1);
    publication_key(key, call->connection->user, name);
    return true;
}

static bool publish(struct call *call)
{
    char key[PUBLICATION_KEY_BYTES];
    struct buffer *buffer = named_buffer(call);
    return buffer && read_key(call, 1, key) && buffer_publish(buffer, key, &call->error) &&
           reply_nil(call);
}

static bool open_published(struct call *call)
{
    char key[PUBLICATION_KEY_BYTES];
    if (!read_key(call, 0, key))
        return false;
    struct buffer *buffer = buffer_open(key);
    if (!buffer)
        return fail(&call->error, GPUC_E_NOT_FOUND,
                    "you have published nothing as \"%s\" on this worker (the option near=NAME "
                    "connects to the one that has it)",
                    key + strlen(call->connection->user) + 1);
    uint64_t handle = handles_add(&call->connection->handles, HANDLE_BUFFER, buffer, &call->error);
    if (!handle) {
        buffer_release(buffer);
        return false;
    }
    msgpack_packer *packer = reply_begin(&call->flight);
    msgpack_pack_array(packer, 2);
    msgpack_pack_uint64(packer, handle);
    msgpack_pack_uint64(packer, buffer->bytes);
    reply_send(call->connection, &call->flight);
    return true;
}

struct control_method control_methods[] = {
    [DO_HELLO] = {hello, .has_result = true},
    [DO_STATUS] = {status, ask_for_status, .has_result = true},
    [DO_API_INFO] = {api_info, .has_result = true},
    [DO_WAIT] = {wait_for_jobs, .has_result = true},
    [DO_SYNC] = {reply_nil},
    [DO_DOORBELL] = {reply_nil},
    [DO_ALLOC] = {alloc, .holds_back = await_room, .has_result = true, .needs_runner = true},
    [DO_FREE] = {free_buffer},
    [DO_PUBLISH] = {publish},
    [DO_OPEN] = {open_published, .has_result = true},
    [DO_CANCEL] = {refuse_on_a_device},
    [DO_DRAIN] = {refuse_on_a_device},
    [DO_RESUME] = {refuse_on_a_device},
    [DO_KICK] = {refuse_on_a_device},
    [DO_RELOAD] = {refuse_on_a_device},
    [DO_PRECOMPILE] = {compile_report, compile_ask, .has_result = true},
    [DO_COMPILE] = {modules_load_compiled, modules_ask, .has_result = true, .needs_runner = true},
    [DO_LOAD] = {modules_load_image, .has_result = true, .needs_runner = true},
    [DO_FIND_KERNEL] = {modules_find_kernel, .has_result = true, .needs_runner = true},
};
