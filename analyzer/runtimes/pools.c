#include "runtimes/pools.h"

#include "base/patterns.h"

bool pools_frame_queues(const struct frame *frame) {
    return patterns_match("*::submit|*_submit|*::Submit|*::enqueue|*_enqueue|*::Enqueue|*::post|"
                          "*::schedule|*::Schedule|*_add_work|*_add_task|*pool_push|"
                          "xla::*Cpu*Executable::Execute|xla::*Cpu*Executable::ExecuteHelper",
                          frame->name);
}

bool pools_frame_is_helper(const struct frame *frame) {
    return frame->traits & (FRAME_SYSTEM | FRAME_ALLOCATOR) ||
           patterns_match("std::*|__gnu_cxx::*|absl::*|alloc::*|core::*", frame->name);
}

bool pools_frame_continues(const struct frame *frame) {
    return patterns_match("xla::cpu::Worker::*|xla::cpu::ThunkExecutor::*|"
                          "xla::cpu::SlinkyThreadPool::*|Eigen::TensorEvaluator::*",
                          frame->name);
}
