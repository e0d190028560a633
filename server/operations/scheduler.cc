#include "server/operations/scheduler.h"

namespace leafsign {
namespace {

struct ThisThread {
  const Scheduler* scheduler = nullptr;  // That it works for.
  std::vector<Scheduler::Task> due;      // Their turn has come while it ran a task.
};
thread_local ThisThread this_thread;

}  // namespace

void Scheduler::Post(Task task) {
  const std::string queue = task.queue;
  if (std::optional<Task> due = turns_.Ask(queue, std::move(task))) {
    this_thread.scheduler == this ? this_thread.due.push_back(*std::move(due))
                                  : Start(*std::move(due));
  }
}

void Scheduler::Start(Task task) {
  threads_.Run([this, task = std::move(task)]() mutable { Work(std::move(task)); });
}

// Waking another thread takes as long as a quick signature. So a lone call keeps one thread from
// its checks to its commit, and a busy queue keeps its threads.
void Scheduler::Work(Task first) {
  std::vector<Task>& due = this_thread.due;
  due.push_back(std::move(first));
  this_thread.scheduler = this;
  while (!due.empty()) {
    const Task task = std::move(due.back());
    for (due.pop_back(); !due.empty(); due.pop_back()) {
      Start(std::move(due.back()));
    }
    task.run();
    if (std::optional<Task> next = turns_.End(task.queue)) {
      due.push_back(*std::move(next));
    }
  }
}

StatusOr<Scheduler::Permit> Scheduler::Await(const std::string& queue,
                                             const std::function<bool()>& abandoned) {
  Permit permit;
  const auto granted = std::make_shared<std::promise<bool>>();
  std::future<bool> answer = granted->get_future();
  const auto stand_in = [granted, &abandoned, returned = permit.get_future().share()] {
    granted->set_value(!abandoned());
    returned.wait();
  };
  Post({queue, stand_in, abandoned});
  if (!answer.get()) {
    return Error(Code::kCancelled, "the call was cancelled while it waited for its turn");
  }
  return permit;
}

void Scheduler::Sweep() {
  for (const Task& task : turns_.Withdraw([](const Task& task) { return task.abandoned(); })) {
    task.run();
  }
}

}  // namespace leafsign
