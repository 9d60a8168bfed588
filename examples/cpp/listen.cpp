// Prints streamrec's events, with libzmq, cppzmq and msgpack-cxx. On Debian:
//
//     apt-get install g++ libzmq3-dev cppzmq-dev libmsgpack-cxx-dev
//     g++ -std=c++17 -DMSGPACK_NO_BOOST listen.cpp -lzmq -o listen && ./listen [ENDPOINT]
//
// The test of an event's age takes the daemon's clock for ours, which holds on one machine.
// For two, see "The age of an event" in docs/reference/clients.md.

#include <chrono>
#include <cstdint>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <msgpack.hpp>
#include <zmq_addon.hpp>

constexpr double max_age_s = 1.0;

// Fields are read by name: those not listed are skipped, and those absent keep these values.
struct Stream {
    bool alive = false;
    std::string problem;
    MSGPACK_DEFINE_MAP(alive, problem);
};

struct Message {
    std::string run, stream, label;
    std::uint64_t seq = 0;
    int level = 0;
    double sent = 0, lag = 0, confidence = 0;
    std::map<std::string, Stream> streams;  // of a status
    MSGPACK_DEFINE_MAP(run, stream, label, seq, level, sent, lag, confidence, streams);
};

static double unix_time() {
    using namespace std::chrono;
    return duration<double>(system_clock::now().time_since_epoch()).count();
}

int main(int argc, char** argv) {
    zmq::context_t context;
    zmq::socket_t socket(context, zmq::socket_type::sub);
    for (const char* topic : {"l1/", "l2/", "l3/", "release/", "status/"})
        socket.set(zmq::sockopt::subscribe, topic);
    socket.set(zmq::sockopt::rcvtimeo, 3000);  // a status comes every second
    socket.connect(argc > 1 ? argv[1] : "tcp://127.0.0.1:5556");

    std::string run;
    std::map<std::string, std::uint64_t> last_seq;
    std::map<std::string, std::string> problems;
    while (true) {
        std::vector<zmq::message_t> parts;
        if (!zmq::recv_multipart(socket, std::back_inserter(parts))) {
            std::cout << "no daemon" << std::endl;
            continue;
        }
        const std::string topic = parts.at(0).to_string();
        const auto body = msgpack::unpack(parts.at(1).data<char>(), parts.at(1).size());
        const auto message = body->as<Message>();

        if (message.run != run) {
            std::cout << (run.empty() ? "connected" : "restarted") << std::endl;
            run = message.run;
            last_seq.clear();
        }
        // While a stream has a problem, its "stop" may go unheard: halt whatever it steers.
        for (const auto& [name, stream] : message.streams) {
            const std::string problem = stream.alive ? stream.problem : "it is not sending";
            if (problem != problems[name])
                std::cout << name << ": " << (problem.empty() ? "live" : problem) << std::endl;
            problems[name] = problem;
        }
        if (topic == "status/") continue;

        auto& last = last_seq[topic];
        if (last != 0 && message.seq > last + 1)
            std::cout << "missed " << message.seq - last - 1 << " on " << topic << std::endl;
        last = message.seq;

        if (message.level == 0)
            std::cout << "released " << message.label << " by " << message.stream << std::endl;
        else if (unix_time() - message.sent + message.lag > max_age_s)
            std::cout << "too old: " << topic << std::endl;
        else
            std::cout << "L" << message.level << " " << message.label << " by " << message.stream
                      << " " << message.confidence << std::endl;
    }
}
