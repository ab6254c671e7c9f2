/* SPDX-License-Identifier: MIT */
#include "symbol/unwind/bytes.h"

uint64_t perfring_take_leb128(struct perfring_bytes_left *in, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		const uint8_t byte = perfring_take_byte(in);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return is_signed && shift < 57 ? perfring_extend_sign(value, shift + 7)
						       : value;
	}
	in->damaged = true;
	return 0;
}
