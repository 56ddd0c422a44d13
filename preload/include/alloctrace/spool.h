/* Traces on shared file systems, where mapped rings and small writes are slow.
 *
 * The tracer then writes to a spool: a file on a local disk that has the trace's layout, and whose
 * path both headers hold. From time to time it ships what is new to the trace, in large writes, and
 * frees that part of the spool. The header and the rings stay in the spool. At exit the tracer
 * ships the rest and removes the spool; after a kill, the analyzer does. */
#ifndef ALLOCTRACE_SPOOL_H
#define ALLOCTRACE_SPOOL_H

#include <errno.h>
#include <stdbool.h>

#include "format.h"

/* `type` is the f_type that statfs gives. */
static inline bool spool_is_needed_on(uint64_t type) {
    static const uint32_t shared[] = {
        0x00006969, /* NFS */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0x00c36400, /* CephFS */
        0x01021997, /* 9p */
        0x65735546, /* FUSE */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB 2 and 3 */
    };
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++)
        if (shared[i] == (uint32_t)type)
            return true;
    return false;
}

/* Whether the two headers are of one process, so that one file may be the other's spool. */
static inline bool spool_matches(const struct trace_header *a, const struct trace_header *b) {
    return memcmp(a->magic, b->magic, sizeof a->magic) == 0 && a->run == b->run &&
           a->pid == b->pid && a->start_unix_ns == b->start_unix_ns;
}

enum { SPOOL_BUFFER_SIZE = 1 << 20 };

struct shipment {
    int spool, trace;
    uint8_t *buffer; /* of SPOOL_BUFFER_SIZE */
    /* Both move all `size` bytes, and return 0 or an error number. */
    int (*read_at)(int fd, void *into, size_t size, uint64_t offset);
    int (*write_at)(int fd, const void *bytes, size_t size, uint64_t offset);
};

/* Copies the rings of one kind, except those that are empty. An earlier copy of an empty ring does
 * no harm, since its segment has become a chunk. */
static inline int spool_ship_rings(const struct shipment *shipment, uint64_t last_ring,
                                   enum chunk_kind kind) {
    struct trace_ring *ring = (struct trace_ring *)shipment->buffer;
    struct trace_chunk chunk;
    for (uint64_t at = last_ring; at; at = chunk.previous_ring) {
        uint64_t body = at + sizeof chunk;
        int error = shipment->read_at(shipment->spool, &chunk, sizeof chunk, at);
        if (!error)
            error = shipment->read_at(shipment->spool, ring, sizeof *ring, body);
        if (error)
            return error;
        size_t size = sizeof *ring + ring->used;
        if (chunk.previous_ring >= at || size > chunk.stored_size || size > SPOOL_BUFFER_SIZE)
            return EBADMSG;
        if (ring->kind != kind || !ring->used)
            continue;
        error = shipment->read_at(shipment->spool, ring->bytes, ring->used, body + sizeof *ring);
        if (error || (error = shipment->write_at(shipment->trace, ring, size, body)))
            return error;
    }
    return 0;
}

/* Brings the trace up to date with the spool, of whose header `header` is a copy. No chunk may be
 * appended meanwhile. The catalog's ring comes after those of the events, so that it covers them.
 * Returns 0 or an error number. */
static inline int spool_ship(const struct shipment *shipment, struct trace_header header,
                             bool is_last) {
    int error = 0;
    while (!error && header.shipped < header.end) {
        uint64_t left = header.end - header.shipped;
        size_t size = left < SPOOL_BUFFER_SIZE ? left : SPOOL_BUFFER_SIZE;
        error = shipment->read_at(shipment->spool, shipment->buffer, size, header.shipped);
        if (!error)
            error = shipment->write_at(shipment->trace, shipment->buffer, size, header.shipped);
        header.shipped += size;
    }
    if (error || (error = spool_ship_rings(shipment, header.last_ring, CHUNK_EVENTS)) ||
        (error = spool_ship_rings(shipment, header.last_ring, CHUNK_CATALOG)))
        return error;
    if (is_last)
        memset(header.spool, 0, sizeof header.spool);
    return shipment->write_at(shipment->trace, &header, sizeof header, 0);
}

#endif
