/* bpf-load RUNS PACKETS: loads a socket filter named known_length, of 2,000 additions, pins it as
 * /sys/fs/bpf/known, and holds. Then it has the kernel run it RUNS times by BPF_PROG_TEST_RUN, and PACKETS
 * times in a softirq, for datagrams over loopback. Last, a timer of TCP's sets off some runs while it sleeps.
 * It prints the kernel's own count of the runs, and holds again. */

#include <arpa/inet.h>
#include <err.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "tests/workloads/hold.h"

#define ADDITIONS 2000
#define PORT 9999
#define LATE_SENDS 5 /* a timer may interrupt another task, and some should find the CPU idle */
#define PIN "/sys/fs/bpf/known"
#define NAMES "\0int\0known_length"

static int bpf(enum bpf_cmd command, union bpf_attr *attr) {
    const int r = (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
    if (r < 0)
        err(1, "bpf command %d", command);
    return r;
}

/* int known_length(void), as type 3. */
static int load_btf(void) {
    static const struct __attribute__((packed)) Blob {
        struct btf_header header;
        uint32_t types[10];
        char names[sizeof(NAMES)];
    } blob = {
        {BTF_MAGIC, BTF_VERSION, 0, sizeof(blob.header), 0, sizeof(blob.types), sizeof(blob.types),
         sizeof(NAMES)},
        {1, BTF_KIND_INT << 24, 4, 32, 0, BTF_KIND_FUNC_PROTO << 24, 1, 5, BTF_KIND_FUNC << 24, 2},
        NAMES,
    };
    return bpf(BPF_BTF_LOAD, &(union bpf_attr){.btf = (uintptr_t)&blob, .btf_size = sizeof(blob)});
}

static int load_program(void) {
    static struct bpf_insn code[ADDITIONS + 2] = {{.code = BPF_ALU64 | BPF_MOV}};
    const struct bpf_func_info function = {.type_id = 3};

    for (int i = 1; i <= ADDITIONS; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_ADD, .imm = 1};
    code[ADDITIONS + 1].code = BPF_JMP | BPF_EXIT;
    return bpf(BPF_PROG_LOAD, &(union bpf_attr){.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                                                .insn_cnt = ADDITIONS + 2,
                                                .insns = (uintptr_t)code,
                                                .license = (uintptr_t) "GPL",
                                                .prog_name = "known_length",
                                                .prog_btf_fd = (uint32_t)load_btf(),
                                                .func_info_rec_size = sizeof(function),
                                                .func_info = (uintptr_t)&function,
                                                .func_info_cnt = 1});
}

static struct sockaddr_in own_address(uint16_t port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

/* A socket that connects to itself. What is corked goes out after 200 ms. */
static void send_late(int program, uint16_t port) {
    const struct sockaddr_in own = own_address(port);
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    const int yes = 1;
    char byte = 0;

    if (bind(fd, (const struct sockaddr *)&own, sizeof(own)) < 0 ||
        connect(fd, (const struct sockaddr *)&own, sizeof(own)) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_CORK, &yes, sizeof(yes)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)) < 0 ||
        send(fd, &byte, 1, 0) != 1 || recv(fd, &byte, 1, 0) != 1)
        err(1, "TCP");
    usleep(500000); /* for the acknowledgement */
}

static void send_packets(int program, long count) {
    struct sockaddr_in own = own_address(PORT);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    char byte = 0;

    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0 ||
        bind(fd, (struct sockaddr *)&own, sizeof(own)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)) < 0)
        err(1, "socket");
    for (long i = 0; i < count; i++)
        if (sendto(fd, &byte, 1, 0, (struct sockaddr *)&own, sizeof(own)) != 1 || recv(fd, &byte, 1, 0) != 1)
            err(1, "send");
}

int main(int argc, char **argv) {
    static const char packet[64];
    struct bpf_prog_info info = {0};
    if (argc != 3)
        errx(2, "usage: bpf-load RUNS PACKETS");

    const int program = load_program();
    unlink(PIN);
    bpf(BPF_OBJ_PIN, &(union bpf_attr){.pathname = (uintptr_t)PIN, .bpf_fd = (uint32_t)program});
    bpf(BPF_ENABLE_STATS, &(union bpf_attr){.enable_stats.type = BPF_STATS_RUN_TIME});
    hold();

    bpf(BPF_PROG_TEST_RUN, &(union bpf_attr){.test = {.prog_fd = (uint32_t)program,
                                                      .data_size_in = sizeof(packet),
                                                      .data_in = (uintptr_t)packet,
                                                      .repeat = (uint32_t)strtol(argv[1], NULL, 10)}});
    send_packets(program, strtol(argv[2], NULL, 10));
    for (uint16_t i = 0; i < LATE_SENDS; i++)
        send_late(program, PORT + i);
    bpf(BPF_OBJ_GET_INFO_BY_FD,
        &(union bpf_attr){
            .info = {.bpf_fd = (uint32_t)program, .info_len = sizeof(info), .info = (uintptr_t)&info}});
    printf("%llu\n", (unsigned long long)info.run_cnt);
    hold();
    return unlink(PIN);
}
