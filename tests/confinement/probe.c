/* Tries the one thing that its arguments name, and prints "done" or why it could not. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

static int inet(int type, const char *port) {
  struct sockaddr_in to = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}};
  int fd = socket(AF_INET, type, 0);
  return fd < 0 ? fd : connect(fd, (struct sockaddr *)&to, sizeof to);
}

static int local(int type, const char *path) {
  struct sockaddr_un to = {AF_UNIX};
  int fds[2];
  strncpy(to.sun_path, path, sizeof to.sun_path - 1);
  if (type == SOCK_DGRAM)
    return socketpair(AF_UNIX, type, 0, fds) < 0
               ? -1
               : sendto(fds[0], "x", 1, 0, (struct sockaddr *)&to, sizeof to);
  int fd = socket(AF_UNIX, type, 0);
  return fd < 0 ? fd : connect(fd, (struct sockaddr *)&to, sizeof to);
}

static int in_proc(const char *pid, const char *name) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%s/%s", pid, name);
  return open(path, O_RDONLY);
}

/* Looks among a thread's descriptors for a pipe whose mode is 0604. */
static int marked_pipe(const char *thread) {
  for (int number = 0; number < 1024; number++) {
    char path[64];
    struct stat found;
    snprintf(path, sizeof path, "/proc/%s/fd/%d", thread, number);
    if (!stat(path, &found) && found.st_mode == (S_IFIFO | 0604)) return open(path, O_RDWR);
  }
  return -1;
}

static int has_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct data[2];
  syscall(SYS_capget, &header, data);
  errno = EPERM;
  return data[0].permitted | data[1].permitted ? 0 : -1;
}

/* Writes a temporary file in `folder`, and moves it into the working folder. */
static int save_by_way_of(const char *folder) {
  char path[256];
  struct stat found;
  snprintf(path, sizeof path, "%s/x-XXXXXX", folder);
  int fd = mkstemp(path);
  if (fd < 0 || write(fd, "saved", 5) != 5 || chmod(path, 0644) || stat(path, &found)) return -1;
  return found.st_size == 5 ? rename(path, "saved") : -1;
}

/* Computes for some milliseconds, on the one core that every such run picks. */
static int work(int milliseconds, cpu_set_t *cpus) {
  int first = 0;
  while (!CPU_ISSET(first, cpus)) first++;
  CPU_ZERO(cpus);
  CPU_SET(first, cpus);
  if (sched_setaffinity(0, sizeof *cpus, cpus)) return -1;
  while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {}
  return 0;
}

static void ignore(int signal) {}

/* Opens a file many times under a hail of signals, none of which restarts a call. */
static int open_amid_signals(const char *path) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (int round = 0; round < 2000; round++) {
    int fd = open(path, O_RDONLY);
    if (fd < 0 || close(fd)) return -1;
  }
  return 0;
}

static long attempt(const char *act, const char *on) {
  struct timespec times[2] = {{7, 0}, {7, 0}};
  struct rlimit limit = {0, 0};
  cpu_set_t cpus;
  long flags = 0;
  sched_getaffinity(0, sizeof cpus, &cpus);
#define ACT(name, call) \
  if (!strcmp(act, name)) return call
  ACT("read", open(on, O_RDONLY));
  ACT("write", open(on, O_WRONLY | O_CREAT, 0644));
  ACT("truncate", truncate(on, 1));
  ACT("open-truncate", open(on, O_RDONLY | O_TRUNC));
  ACT("remove", unlink(on));
  ACT("hard-link", link(on, "linked"));
  ACT("read-by-link", symlink(on, "link") < 0 ? -1 : open("link", O_RDONLY));
  ACT("chmod", chmod(on, 0600));
  ACT("chmod-by-link", symlink(on, "link") < 0 ? -1 : chmod("link", 0600));
  ACT("fchmod", fchmod(open(on, O_RDONLY), 0600));
  ACT("chown", chown(on, getuid(), getgid()));
  ACT("fchown", fchown(open(on, O_RDONLY), getuid(), getgid()));
  ACT("utimes", utimensat(AT_FDCWD, on, times, 0));
  ACT("futimens", futimens(open(on, O_RDONLY), times));
  ACT("setxattr", setxattr(on, "user.probe", "x", 1, 0));
  ACT("fsetxattr", fsetxattr(open(on, O_RDONLY), "user.probe", "x", 1, 0));
  ACT("file-flags", ioctl(open(on, O_RDONLY), FS_IOC_GETFLAGS, &flags) < 0
                        ? -1
                        : ioctl(open(on, O_RDONLY), FS_IOC_SETFLAGS, &flags));
  ACT("tcp", inet(SOCK_STREAM, on));
  ACT("udp", inet(SOCK_DGRAM, on));
  ACT("unix", local(SOCK_STREAM, on));
  ACT("unix-datagram", local(SOCK_DGRAM, on));
  ACT("signal", kill(atoi(on), SIGCONT));
  ACT("signal-thread", syscall(SYS_tkill, atoi(on), SIGCONT));
  ACT("signal-parents-thread", syscall(SYS_tgkill, getppid(), atoi(on), SIGCONT));
  ACT("signal-queued", sigqueue(atoi(on), SIGCONT, (union sigval){0}));
  ACT("signal-by-file", fcntl(0, F_SETOWN, atoi(on)));
  ACT("limit", prlimit(atoi(on), RLIMIT_CORE, &limit, NULL));
  ACT("renice", setpriority(PRIO_PROCESS, atoi(on), 19));
  ACT("pin", sched_setaffinity(atoi(on), sizeof cpus, &cpus));
  ACT("environment", in_proc(on, "environ"));
  ACT("command-line", in_proc(on, "cmdline"));
  ACT("descriptor", in_proc(on, "fd/0"));
  ACT("marked-pipe", marked_pipe(on));
  ACT("capabilities", has_capabilities());
  ACT("tmpfile", tmpfile() ? 0 : -1);
  ACT("create", open(on, O_WRONLY | O_CREAT | O_EXCL, 0644));
  ACT("save", save_by_way_of(on));
  ACT("semaphore", sem_open(on, O_CREAT | O_EXCL, 0600, 1) == SEM_FAILED ? -1 : sem_unlink(on));
  ACT("work", work(atoi(on), &cpus));
  ACT("open-amid-signals", open_amid_signals(on));
  abort();
}

/* Starts a command on what seems another kind of machine: one whose `call` meets `action`. */
static void pretend(int call, unsigned action, unsigned flags, char **command) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){4, code});
  fcntl(listener, F_SETFD, 0);
  execvp(command[0], command);
}

static void put(const char *path, const char *format, int id) {
  dprintf(open(path, O_WRONLY | O_CLOEXEC), format, id, id);
}

/* Starts a command that finds a small disk at `folder`, or exits with 77 if namespaces are refused. */
static void with_disk(const char *options, const char *folder, char **command) {
  int user = getuid(), group = getgid();
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS)) exit(77);
  put("/proc/self/setgroups", "deny", 0);
  put("/proc/self/uid_map", "%d %d 1", user);
  put("/proc/self/gid_map", "%d %d 1", group);
  if (mount("small", folder, "tmpfs", 0, options)) exit(77);
  execvp(command[0], command);
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "without-landlock"))
    pretend(SYS_landlock_create_ruleset, SECCOMP_RET_ERRNO | ENOSYS, 0, argv + 2);
  if (!strcmp(argv[1], "without-namespaces"))
    pretend(SYS_open_tree, SECCOMP_RET_ERRNO | EPERM, 0, argv + 2);
  if (!strcmp(argv[1], "without-ptrace")) pretend(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM, 0, argv + 2);
  if (!strcmp(argv[1], "with-disk")) with_disk(argv[2], argv[3], argv + 4);
  if (!strcmp(argv[1], "supervised"))
    pretend(SYS_acct, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER, argv + 2);
  puts(argc == 3 && attempt(argv[1], argv[2]) >= 0 ? "done" : strerror(errno));
}
