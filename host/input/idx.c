/* IDX, the format of MNIST: two zero bytes, a type, the number of dimensions, their sizes, and
 * the numbers. All are big-endian. */
#include "input/array_header.h"

enum { TYPE_OFFSET = 2, DIMENSIONS_OFFSET = 3, SIZES_OFFSET = 4 };

static mbopt_scalar type_of_code(char code)
{
    static const mbopt_scalar types[16] = {
        [0x08] = {'u', 1, true}, [0x09] = {'i', 1, true}, [0x0b] = {'i', 2, true},
        [0x0c] = {'i', 4, true}, [0x0d] = {'f', 4, true}, [0x0e] = {'f', 8, true}};
    return types[code & 15];
}

mbopt_status mbopt_idx_read_header(mbopt_stream *stream, mbopt_array_header *header)
{
    if (mbopt_stream_peek(stream, SIZES_OFFSET) < SIZES_OFFSET)
        return mbopt_stream_reject(stream, MBOPT_HEADER_CUT);
    *header = (mbopt_array_header){.type = type_of_code(stream->next[TYPE_OFFSET]),
                                   .dimensions = (uint8_t)stream->next[DIMENSIONS_OFFSET]};
    if (!mbopt_scalar_is_known(header->type) || header->dimensions > MBOPT_MAX_DIMENSIONS)
        return mbopt_stream_reject(stream, "its IDX header is damaged");

    const mbopt_scalar size_type = {'u', 4, true};
    const size_t header_bytes = SIZES_OFFSET + header->dimensions * size_type.bytes;
    if (mbopt_stream_peek(stream, header_bytes) < header_bytes)
        return mbopt_stream_reject(stream, MBOPT_HEADER_CUT);
    double sizes[MBOPT_MAX_DIMENSIONS];
    mbopt_scalars_to_double(size_type, stream->next + SIZES_OFFSET, header->dimensions, sizes);
    for (int d = 0; d < header->dimensions; d++)
        header->shape[d] = (int64_t)sizes[d];
    stream->next += header_bytes;
    return MBOPT_OK;
}
