#include "server/operations/thread_pool.h"

#include <utility>

namespace leafsign {

ThreadPool::~ThreadPool() {
  Lock lock(mutex_);
  all_idle_.wait(lock, [&]() REQUIRES(mutex_) { return idle_.size() == workers_.size(); });
  ending_ = true;
  for (Worker* worker : idle_) {
    worker->woken.notify_one();
  }
}

void ThreadPool::Run(std::function<void()> job) {
  Lock lock(mutex_);
  if (idle_.empty()) {
    Worker& worker = workers_.emplace_back();
    worker.job = std::move(job);
    worker.thread = std::jthread([this, &worker] { Work(worker); });
    return;
  }
  Worker& worker = *idle_.back();
  idle_.pop_back();
  worker.job = std::move(job);
  worker.woken.notify_one();
}

void ThreadPool::Work(Worker& worker) {
  Lock lock(mutex_);
  while (!ending_) {
    std::function<void()> job = std::exchange(worker.job, nullptr);
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    idle_.push_back(&worker);
    all_idle_.notify_one();
    worker.woken.wait(lock, [&]() REQUIRES(mutex_) { return worker.job || ending_; });
  }
}

}  // namespace leafsign
