// Sends the headset's and the controllers' poses to streamrec, and raises its events in Unity.
// NOT RUN IN UNITY. It needs no package: frames leave as JSON, and events come back as OSC.
//
//     streamrec teach wave --source udp://127.0.0.1:9000
//     streamrec serve streamrec-data/model.npz --source udp://127.0.0.1:9000 --osc 127.0.0.1:9001
//
// Put it on any object, and give it the three transforms. Nothing here waits for the network.
// To mark a stroke, set `stroke` to true for as long as the trigger is held; onStroke answers.
// A blocked event, made while teaching or without the wake gesture, raises nothing.
//
// For a Quest, untick "Force Remove Internet Permission" in OpenXR's Meta Quest Support settings,
// and set Internet Access to Require in the Player settings. Otherwise Android blocks UDP.

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Text;
using UnityEngine;
using UnityEngine.Events;

public class StreamrecBridge : MonoBehaviour
{
    public struct Gesture
    {
        public string label, side;  // side is "left" or "right" if the gesture is mirrored
        public bool held;  // a pose: onRelease will follow
        public float confidence, seconds, size, speed, range;  // m, m/s and degrees; 0 if unknown
        public Vector3 direction;  // a unit vector in Unity's axes
        public int repetition;
        public string[] bodyParts;
    }

    public struct Sentence { public string label; public float confidence; public string[] roles, words; }
    public struct Progress { public string label; public float fraction, confidence; }  // "" at the end
    public struct Stroke { public string label; public float confidence, seconds; }  // "" for none
    public struct Health { public bool live; public string problem; }

    [Serializable] public class LabelEvent : UnityEvent<string> { }
    [Serializable] public class GestureEvent : UnityEvent<Gesture> { }
    [Serializable] public class SentenceEvent : UnityEvent<Sentence> { }
    [Serializable] public class ProgressEvent : UnityEvent<Progress> { }
    [Serializable] public class StrokeEvent : UnityEvent<Stroke> { }
    [Serializable] public class HealthEvent : UnityEvent<Health> { }
    [Serializable] public class HeartbeatEvent : UnityEvent<bool> { }  // whether the daemon is healthy

    public Transform head, leftHand, rightHand;
    public string stream = "player";
    [Tooltip("The daemon's IPv4 address")] public string daemon = "127.0.0.1";
    public int framePort = 9000, eventPort = 9001;
    [Tooltip("Events that may have waited longer, as in a pause, are dropped")]
    public float maxAgeSeconds = 1f;
    [Tooltip("Without a heartbeat for this long, the connection is lost")]
    public float silenceSeconds = 3f;
    [NonSerialized] public bool stroke;

    public GestureEvent onGesture = new GestureEvent();
    public SentenceEvent onWords = new SentenceEvent();
    public ProgressEvent onProgress = new ProgressEvent();
    public StrokeEvent onStroke = new StrokeEvent();
    public HealthEvent onHealth = new HealthEvent();
    public HeartbeatEvent onHeartbeat = new HeartbeatEvent();
    public UnityEvent onConnected = new UnityEvent(), onConnectionLost = new UnityEvent();
    // These give only the label.
    public LabelEvent onMotion = new LabelEvent(), onPattern = new LabelEvent();
    public LabelEvent onSentence = new LabelEvent(), onRelease = new LabelEvent();

    public bool Connected => run != null;
    public bool IsHeld(string pose) => held.Contains(pose);

    const string Names = "[\"head\",\"left_hand\",\"right_hand\"]";
    readonly byte[] buffer = new byte[65536];
    readonly Stopwatch clock = Stopwatch.StartNew();
    Socket socket;
    IPEndPoint target;
    readonly HashSet<string> held = new HashSet<string>();
    string run, problem;  // null while not known
    string blocked;  // the level and label of the event that is to be skipped, or null
    double lastEmpty, lastBeat;
    long seq;

    void OnEnable()
    {
        target = new IPEndPoint(IPAddress.Parse(daemon), framePort);
        socket = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        socket.Blocking = false;
        var local = IPAddress.IsLoopback(target.Address) ? IPAddress.Loopback : IPAddress.Any;
        socket.Bind(new IPEndPoint(local, eventPort));
        lastEmpty = clock.Elapsed.TotalSeconds;
    }

    void OnDisable()
    {
        socket?.Close();
        Lose();
    }

    void LateUpdate()
    {
        try { Send(); }
        catch (SocketException) { }  // a full buffer, or no network: try next frame
        Receive();
        if (clock.Elapsed.TotalSeconds - lastBeat > silenceSeconds) Lose();
    }

    // Unity is left-handed with Y up and Z forward; streamrec is right-handed with Z up.
    void Send()
    {
        var parts = new[] { head, leftHand, rightHand };
        string positions = Rows(parts, p => new[] { p.position.z, -p.position.x, p.position.y });
        string rotations = Rows(
            parts, p => new[] { p.rotation.w, -p.rotation.z, p.rotation.x, -p.rotation.y });
        string name = string.Concat(stream.Select(c => $"\\u{(int)c:x4}"));
        string t = FormattableString.Invariant($"{clock.Elapsed.TotalSeconds:F5}");
        socket.SendTo(Encoding.UTF8.GetBytes(
            $"{{\"stream\":\"{name}\",\"seq\":{seq++},\"t\":{t},\"joints\":{Names}," +
            (stroke ? "\"stroke\":true," : "") +
            $"\"sensors\":{Names},\"positions\":{positions},\"rotations\":{rotations}" + "}"), target);
    }

    // A part that is missing or inactive is sent as null, which means not tracked.
    static string Rows(Transform[] parts, Func<Transform, float[]> numbers) => List(parts.Select(
        part => part == null || !part.gameObject.activeInHierarchy
            ? "null" : List(numbers(part).Select(n => FormattableString.Invariant($"{n:F5}")))));

    static string List(IEnumerable<string> items) => "[" + string.Join(",", items) + "]";

    void Receive()
    {
        bool fresh = clock.Elapsed.TotalSeconds - lastEmpty <= maxAgeSeconds;
        while (isActiveAndEnabled && socket.Available > 0)  // a listener may disable this
        {
            EndPoint from = new IPEndPoint(IPAddress.Any, 0);
            int size;
            try { size = socket.ReceiveFrom(buffer, ref from); }
            catch (SocketException) { break; }  // on Windows, a frame found no daemon
            if (((IPEndPoint)from).Address.Equals(target.Address)) Dispatch(size, fresh);
        }
        lastEmpty = clock.Elapsed.TotalSeconds;
    }

    void Dispatch(int size, bool fresh)
    {
        int at = 0;
        string address = Text(size, ref at), tags = Text(size, ref at);
        var a = new List<object>();
        foreach (char tag in tags.Skip(1))
            a.Add(tag == 's' ? Text(size, ref at) : Number(tag, size, ref at));
        Func<int, string> S = n => a.ElementAtOrDefault(n) as string ?? "";
        Func<int, float> F = n => a.ElementAtOrDefault(n) as float? ?? 0;

        if (address == "/streamrec/heartbeat") Beat(S(0), F(1) != 0);
        if (S(0) != stream) return;
        if (address == "/streamrec/release") Release(S(1));
        if (address == "/streamrec/held")  // a pose that is not listed has lost its release
            foreach (string pose in held.Except(a.Skip(1).OfType<string>()).ToArray()) Release(pose);
        if (address == "/streamrec/health") Report(F(1) != 0, S(2));
        if (address == "/streamrec/stroke")  // each stroke is answered, if late then with none
            onStroke.Invoke(fresh
                ? new Stroke { label = S(1), confidence = F(2), seconds = F(3) } : new Stroke { label = "" });
        if (address == "/streamrec/progress" && (fresh || S(1) == ""))
            onProgress.Invoke(new Progress { label = S(1), fraction = F(2), confidence = F(3) });
        if (IsBlocked(address, S(1), F(2)) || !fresh) return;
        if (address == "/streamrec/l1" && F(4) != 0) held.Add(S(1));
        if (address == "/streamrec/l1") onMotion.Invoke(S(1));
        if (address == "/streamrec/l2") onPattern.Invoke(S(1));
        if (address == "/streamrec/l3") onSentence.Invoke(S(1));
        if (address == "/streamrec/motion")
            onGesture.Invoke(new Gesture
            {
                label = S(1), confidence = F(2), seconds = F(3), held = F(4) != 0,
                direction = new Vector3(-F(6), F(7), F(5)), size = F(8), speed = F(9),
                side = S(10), repetition = (int)F(11), range = F(12),
                bodyParts = S(13).Split(new[] { ',' }, StringSplitOptions.RemoveEmptyEntries),
            });
        if (address == "/streamrec/sentence")
        {
            var pairs = Enumerable.Range(0, Math.Max(a.Count - 3, 0) / 2);
            onWords.Invoke(new Sentence
            {
                label = S(1), confidence = F(2),
                roles = pairs.Select(n => S(3 + 2 * n)).ToArray(),
                words = pairs.Select(n => S(4 + 2 * n)).ToArray(),
            });
        }
    }

    // A "blocked" message comes just before its event, which ends with "motion", "l2" or "sentence".
    bool IsBlocked(string address, string label, float level)
    {
        string kind = address.Replace("/streamrec/", ""), marked = blocked;
        int own = kind == "l1" || kind == "motion" ? 1 : kind == "l2" ? 2 : kind == "l3" || kind == "sentence" ? 3 : 0;
        if (kind == "blocked") blocked = $"{(int)level} {label}";
        else if (kind != "l1" && kind != "l3") blocked = null;
        return marked == $"{own} {label}";
    }

    void Beat(string itsRun, bool healthy)
    {
        lastBeat = clock.Elapsed.TotalSeconds;
        if (itsRun != run)
        {
            Lose();  // if the daemon has restarted
            run = itsRun;
            onConnected.Invoke();
        }
        onHeartbeat.Invoke(healthy);
    }

    void Report(bool live, string itsProblem)
    {
        if (itsProblem == problem) return;
        problem = itsProblem;
        onHealth.Invoke(new Health { live = live, problem = problem });
    }

    void Release(string pose)
    {
        held.Remove(pose);
        onRelease.Invoke(pose);
    }

    // No release can come now, so every pose is released here.
    void Lose()
    {
        if (run == null) return;
        run = null;
        foreach (string pose in held.ToArray()) Release(pose);
        Report(false, "no daemon");
        onConnectionLost.Invoke();
    }

    // Four bytes, the highest first: a float for the tag f, and otherwise an integer.
    object Number(char tag, int size, ref int at)
    {
        int bits = at + 4 > size ? 0 : IPAddress.NetworkToHostOrder(BitConverter.ToInt32(buffer, at));
        at += 4;
        return tag == 'f' ? BitConverter.ToSingle(BitConverter.GetBytes(bits), 0) : bits;
    }

    // A string ends at a zero byte, and is padded to a multiple of four.
    string Text(int size, ref int at)
    {
        int start = at, end = start < size ? Array.IndexOf(buffer, (byte)0, start, size - start) : -1;
        if (end < 0) return "";
        at = (end + 4) & ~3;
        return Encoding.UTF8.GetString(buffer, start, end - start);
    }
}
