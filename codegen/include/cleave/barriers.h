// Block-wide barriers and memory fences.
#pragma once

namespace __cleave {

void barrier(unsigned id) CLEAVE_NVVM("barrier.cta.sync.aligned.all");
int barrier_count(unsigned id, bool) CLEAVE_NVVM("barrier.cta.red.popc.aligned.all");
bool barrier_and(unsigned id, bool) CLEAVE_NVVM("barrier.cta.red.and.aligned.all");
bool barrier_or(unsigned id, bool) CLEAVE_NVVM("barrier.cta.red.or.aligned.all");

// The lanes of a warp may reach these two at different instructions.
void divergent_barrier(unsigned id) CLEAVE_NVVM("barrier.cta.sync.all");
void divergent_barrier(unsigned id, unsigned threads) CLEAVE_NVVM("barrier.cta.sync.count");

void fence_block() CLEAVE_NVVM("membar.cta");
void fence_device() CLEAVE_NVVM("membar.gl");
void fence_system() CLEAVE_NVVM("membar.sys");

} // namespace __cleave

extern "C" {
CLEAVE_DEVICE void __syncthreads() { __cleave::barrier(0); }
CLEAVE_DEVICE int __syncthreads_count(int pred) { return __cleave::barrier_count(0, pred); }
CLEAVE_DEVICE int __syncthreads_and(int pred) { return __cleave::barrier_and(0, pred); }
CLEAVE_DEVICE int __syncthreads_or(int pred) { return __cleave::barrier_or(0, pred); }

CLEAVE_DEVICE void __threadfence_block() { __cleave::fence_block(); }
CLEAVE_DEVICE void __threadfence() { __cleave::fence_device(); }
CLEAVE_DEVICE void __threadfence_system() { __cleave::fence_system(); }
}

CLEAVE_DEVICE int syncthreads_count(bool pred) { return __syncthreads_count(pred); }
CLEAVE_DEVICE bool syncthreads_and(bool pred) { return __syncthreads_and(pred); }
CLEAVE_DEVICE bool syncthreads_or(bool pred) { return __syncthreads_or(pred); }

CLEAVE_DEVICE void __barrier_sync(unsigned id) { __cleave::divergent_barrier(id); }
CLEAVE_DEVICE void __barrier_sync_count(unsigned id, unsigned threads) {
    __cleave::divergent_barrier(id, threads);
}
