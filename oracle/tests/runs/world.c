/* Does the one thing that its argument names, and prints what it finds. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char *self;

static void print_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  printf("%ld.%06ld\n", now.tv_sec, now.tv_nsec / 1000);
  fflush(stdout);
}

static void clocks(void) {
  struct timeval day;
  print_time();
  gettimeofday(&day, NULL);
  printf("%ld.%06ld\n%ld\n", day.tv_sec, day.tv_usec, time(NULL));
}

static void chance(void) {
  unsigned long drawn;
  void *heap = malloc(1);
  getrandom(&drawn, sizeof drawn, 0);
  printf("%lx\n%lx %p %p\n", drawn, *(unsigned long *)getauxval(AT_RANDOM), heap, (void *)&drawn);
}

/* Waits until a date, as a condition variable does unless it is told otherwise. */
static void deadline(void) {
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  struct timespec until = {time(NULL), 30000000};
  pthread_mutex_lock(&lock);
  while (pthread_cond_timedwait(&never, &lock, &until) != ETIMEDOUT) {}
  print_time();
  until.tv_nsec *= 2;
  clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL);
  print_time();
}

/* Waits for the clock by a means that does not move it. */
static void watch_clock(void) {
  for (time_t start = time(NULL); time(NULL) == start;)
    select(0, NULL, NULL, NULL, &(struct timeval){0, 20000});
}

/* Removes each file as soon as it is listed, and reads one entry at a time. */
static void remove_listed(void) {
  char buffer[32];
  int folder = dirfd(opendir("."));
  while (syscall(SYS_getdents64, folder, buffer, sizeof buffer) > 0)
    if (!unlink(buffer + 19)) printf("%s ", buffer + 19);
}

static void *become_clocks(void *unused) {
  execl(self, self, "clocks", NULL);
  return unused;
}

static void execute_in_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, become_clocks, NULL);
  pause();
}

static void *fail_to_execute(void *unused) {
  for (;;) execl("/", "", NULL);
  return unused;
}

/* Kills, stops and replaces processes at any moment of their `execve`. */
static void harass_tracer(void) {
  for (int round = 0; round < 60; round++) {
    pthread_t thread;
    int child = fork();
    if (!child) {
      close(1);
      pthread_create(&thread, NULL, round % 2 ? fail_to_execute : become_clocks, NULL);
      if (round % 3 == 0) become_clocks(NULL);
      if (round % 3 == 1) execl("/", "", NULL), syscall(SYS_exit, 0);
      fail_to_execute(NULL);
    }
    usleep(round * 20);
    kill(child, round % 4 ? SIGKILL : SIGSTOP);
    kill(child, SIGKILL);
    if (waitpid(child, NULL, 0) != child) exit(1);
  }
  pthread_t thread;
  pthread_create(&thread, NULL, fail_to_execute, NULL);
  usleep(1000);
  kill(getpid(), SIGKILL);
}

/* Tries to take the tracer's place, so that a child of its own would start unprepared. */
static void displace_tracer(void) {
  int child = fork();
  if (!child) printf("%ld ", ptrace(PTRACE_TRACEME, 0, 0, 0)), fflush(stdout), become_clocks(NULL);
  long attached = ptrace(PTRACE_SEIZE, child, 0, 0);
  wait(NULL);
  printf("%ld\n", attached);
}

static void ignore(int signal) {}

/* Looks at the world under a hail of signals, after each of which a call is made again. */
static void amid_signals(void) {
  struct stat found;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (int round = 0; round < 2000; round++) stat(".", &found);
  printf("%ld\n", found.st_ctime);
}

int main(int argc, char **argv) {
  self = realpath("/proc/self/exe", NULL);
#define ACT(name) \
  if (!strcmp(argv[1], #name)) return name(), 0
  ACT(clocks);
  ACT(chance);
  ACT(deadline);
  ACT(watch_clock);
  ACT(remove_listed);
  ACT(execute_in_thread);
  ACT(harass_tracer);
  ACT(displace_tracer);
  ACT(amid_signals);
  abort();
}
