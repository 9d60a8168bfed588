/* Sends an 18-sensor suit to streamrec. Replace read_suit with a call to the vendor's SDK.
 *
 *     cc send_suit.c -o send_suit         (on Windows, add -lws2_32)
 *     ./send_suit 127.0.0.1 9000 anna
 */
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <sys/socket.h>
typedef int SOCKET;
#endif

#include "streamrec_frame.h"

/* Waits for the next sample, and returns 0 at the end. This one reads a time and 72 numbers from
 * standard input. */
static int read_suit(double *t, float rotations[4 * STREAMREC_SENSORS]) {
    if (scanf("%lf", t) != 1) return 0;
    for (int i = 0; i < 4 * STREAMREC_SENSORS; i++)
        if (scanf("%f", &rotations[i]) != 1) return 0;
    return 1;
}

int main(int argc, char **argv) {
    struct sockaddr_in to = {0};
    float rotations[4 * STREAMREC_SENSORS];
    uint8_t datagram[STREAMREC_MAX_BYTES];
    double t;

#ifdef _WIN32
    WSADATA winsock;
    WSAStartup(MAKEWORD(2, 2), &winsock);
#endif
    if (argc != 4 || inet_pton(AF_INET, argv[1], &to.sin_addr) != 1 ||
        strlen(argv[3]) > STREAMREC_MAX_NAME) {
        fprintf(stderr, "usage: send_suit IP_ADDRESS PORT PERFORMER\n");
        return 2;
    }
    to.sin_family = AF_INET;
    to.sin_port = htons((uint16_t)atoi(argv[2]));
    SOCKET sender = socket(AF_INET, SOCK_DGRAM, 0);

    for (uint32_t seq = 0; read_suit(&t, rotations); seq++) {
        int size = (int)streamrec_frame(datagram, argv[3], seq, t, rotations);
        if (sendto(sender, (const char *)datagram, size, 0, (struct sockaddr *)&to, sizeof to) < 0)
            perror("sendto");
    }
    return 0;
}
