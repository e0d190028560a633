// SHA-256 with the SHA instructions, which some CPUs with AVX2 or AVX-512 lack.
#pragma once

#include "crypto/hash/lanes.h"

namespace leafsign {

bool CpuHasSha256();

// `quads` has six rows, with one entry for each block: the state's words FEBA and HGDC, which are
// updated, and then the block's 64 bytes.
void Sha256OneBlock(Quad* quads);
void Sha256EightBlocks(Quad* quads);

}  // namespace leafsign
