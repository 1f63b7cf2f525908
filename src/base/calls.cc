#include "base/calls.h"

#include <pthread.h>

namespace mxrt {
namespace {

// Unlike std::shared_mutex it prefers the writer, or busy threads would hold a fork up for ever.
constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = kOpenGate;

thread_local bool inside_call = false;
/// Its own calls, from other handlers of the fork, pass the gate.
thread_local bool forking = false;

void step(bool inside) {
  if (inside != inside_call && !forking) {
    (inside ? pthread_rwlock_rdlock : pthread_rwlock_unlock)(&gate);
  }
  inside_call = inside;
}

}  // namespace

CallScope::CallScope(bool inside) : was_inside_(inside_call) { step(inside); }

CallScope::~CallScope() { step(was_inside_); }

bool is_inside_call() { return inside_call; }

void hold_calls() {
  if (inside_call) pthread_rwlock_unlock(&gate);
  pthread_rwlock_wrlock(&gate);
  forking = true;
}

void resume_calls(bool in_child) {
  if (!forking) return;  // the front end was loaded in the middle of this fork
  forking = false;
  if (in_child) {
    gate = kOpenGate;
  } else {
    pthread_rwlock_unlock(&gate);
  }
  if (inside_call) pthread_rwlock_rdlock(&gate);
}

}  // namespace mxrt
