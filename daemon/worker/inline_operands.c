/* Operands that travel inside messages: copied out for the job, and sent back in its reply. */
#include "daemon/worker/connection.h"
#include "proto/column_major.h"

#include <stdlib.h>

enum { ALIGNMENT = 16, REPLY_OVERHEAD = 256 };

struct parcel {
    size_t bytes;
    size_t output_count;
    struct {
        const char *data;
        size_t bytes;
    } outputs[SLOT_COUNT];
    char *data; /* the runner's tray, or else `own` */
    alignas(ALIGNMENT) char own[];
};

static bool is_inline(const struct param *param, const msgpack_object *object,
                      const struct operand *operand)
{
    return param->kind == P_OPERAND && object->type != MSGPACK_OBJECT_ARRAY &&
           (operand->bytes || (param->access & WRITES));
}

static size_t given_bytes(const msgpack_object *object)
{
    bool is_bytes = object->type == MSGPACK_OBJECT_BIN || object->type == MSGPACK_OBJECT_STR;
    return is_bytes ? object->via.bin.size : 0;
}

/* An output comes back as long as it went, or as long as it has to be when it went as nil. */
static size_t kept_bytes(const msgpack_object *object, const struct operand *operand)
{
    return given_bytes(object) ? given_bytes(object) : operand->bytes;
}

static size_t aligned(size_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static bool send_outputs(struct connection *connection, const struct flight *flight, bool ran,
                         struct error *)
{
    struct parcel *parcel = flight->payload;
    if (ran && flight->is_request) {
        msgpack_packer *packer = reply_begin(flight);
        msgpack_pack_array(packer, parcel->output_count);
        for (size_t i = 0; i < parcel->output_count; i++)
            msgpack_pack_bin_with_body(packer, parcel->outputs[i].data, parcel->outputs[i].bytes);
        reply_send(connection, flight);
    }
    account_give(connection->link.payer, PINNED_MEMORY, parcel->bytes);
    free(parcel);
    return true;
}

bool inline_operands_present(const struct call *call)
{
    const struct job *job = &call->task.job;
    for (int i = 0; i < job->op->param_count; i++) {
        const struct param *param = &job->op->params[i];
        if (param->kind == P_OPERAND &&
            is_inline(param, &call->message.params.ptr[i], &job->operands[param->index]) &&
            (call->flight.is_request || job->operands[param->index].bytes))
            return true;
    }
    return false;
}

static struct parcel *new_parcel(struct call *call, char *tray)
{
    const struct job *job = &call->task.job;
    size_t bytes = 0, reply_bytes = REPLY_OVERHEAD;
    for (int i = 0; i < job->op->param_count; i++) {
        const struct param *param = &job->op->params[i];
        const msgpack_object *object = &call->message.params.ptr[i];
        if (param->kind != P_OPERAND || !is_inline(param, object, &job->operands[param->index]))
            continue;
        bytes += aligned(kept_bytes(object, &job->operands[param->index]));
        reply_bytes +=
            param->access & WRITES ? kept_bytes(object, &job->operands[param->index]) : 0;
    }
    if (reply_bytes > WIRE_MESSAGE_BYTES) {
        error_set(&call->error, GPUC_E_LIMIT, "%s: the reply would pass %d MiB: use a buffer",
                  job_name(job), WIRE_MESSAGE_BYTES >> 20);
        return nullptr;
    }
    struct account *payer = call->connection->link.payer;
    if (!account_take(payer, PINNED_MEMORY, bytes, &call->error))
        return nullptr;
    bool fits_tray = tray && bytes <= TRAY_BYTES;
    struct parcel *parcel = malloc(sizeof *parcel + (fits_tray ? 0 : bytes));
    if (parcel) {
        *parcel = (struct parcel){bytes, .data = fits_tray ? tray : parcel->own};
        return parcel;
    }
    account_give(payer, PINNED_MEMORY, bytes);
    error_set(&call->error, GPUC_E_NO_MEMORY, "%s: no room for %zu bytes of inline operands",
              job_name(job), bytes);
    return nullptr;
}

bool inline_operands_copy(struct call *call)
{
    struct job *job = &call->task.job;
    /* A job in pieces has no runner yet, and gives each one up. */
    const struct runner *runner = call->connection->runner;
    struct tray tray = runner ? runner_tray(runner) : (struct tray){0};
    struct parcel *parcel = new_parcel(call, tray.host);
    if (!parcel)
        return false;
    bool is_on_tray = parcel->data == tray.host;
    char *next = parcel->data;
    for (int i = 0; i < job->op->param_count; i++) {
        const struct param *param = &job->op->params[i];
        const msgpack_object *object = &call->message.params.ptr[i];
        if (param->kind != P_OPERAND || !is_inline(param, object, &job->operands[param->index]))
            continue;
        struct operand *operand = &job->operands[param->index];
        size_t bytes = kept_bytes(object, operand);
        if (given_bytes(object))
            memcpy(next, object->via.bin.ptr, bytes);
        else
            memset(next, 0, bytes);
        if (param->access & WRITES) {
            parcel->outputs[parcel->output_count].data = next;
            parcel->outputs[parcel->output_count++].bytes = bytes;
        }
        operand->address = is_on_tray ? tray.address + (next - tray.host) : next;
        if (is_on_tray && operand->place == WITH_USER)
            operand->place = ON_HOST;
        next += aligned(bytes);
    }
    job_to_column_major(job);
    call->task.is_lane_job = is_on_tray && worker.backend->lane_takes(job, &call->task.for_lane);
    call->task.payload = parcel;
    call->flight.conclude = send_outputs;
    return true;
}
