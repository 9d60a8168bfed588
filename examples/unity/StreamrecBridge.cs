// Sends the headset's and the controllers' poses to streamrec, and raises its events in Unity.
// NOT RUN IN UNITY. It needs no package: frames leave as JSON, and events come back as OSC.
//
//     streamrec teach wave --source udp://127.0.0.1:9000
//     streamrec serve streamrec-data/model.npz --source udp://127.0.0.1:9000 --osc 127.0.0.1:9001
//
// Put it on any object, and give it the three transforms. Nothing here waits for the network.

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
    [Serializable] public class LabelEvent : UnityEvent<string> { }

    public Transform head, leftHand, rightHand;
    public string stream = "player";
    [Tooltip("The daemon's IPv4 address")] public string daemon = "127.0.0.1";
    public int framePort = 9000, eventPort = 9001;
    [Tooltip("Events that may have waited longer, as in a pause, are dropped")]
    public float maxAgeSeconds = 1f;
    public LabelEvent onMotion = new LabelEvent(), onPattern = new LabelEvent();
    public LabelEvent onSentence = new LabelEvent(), onRelease = new LabelEvent();

    const string Names = "[\"head\",\"left_hand\",\"right_hand\"]";
    readonly byte[] buffer = new byte[65536];
    readonly Stopwatch clock = Stopwatch.StartNew();
    Socket socket;
    IPEndPoint target;
    double lastEmpty;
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

    void OnDisable() => socket?.Close();

    void LateUpdate()
    {
        try { Send(); Receive(); }
        catch (SocketException) { }  // a full buffer, or on Windows no daemon yet: try next frame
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
            $"\"sensors\":{Names},\"positions\":{positions},\"rotations\":{rotations}" + "}"), target);
    }

    // A part that is missing or inactive is sent as null, which means not tracked.
    static string Rows(Transform[] parts, Func<Transform, float[]> numbers) => List(parts.Select(
        part => part == null || !part.gameObject.activeInHierarchy
            ? "null" : List(numbers(part).Select(n => FormattableString.Invariant($"{n:F5}")))));

    static string List(IEnumerable<string> items) => "[" + string.Join(",", items) + "]";

    // An OSC message is its address, its type tags, the stream, the label, and then numbers.
    void Receive()
    {
        while (socket.Available > 0)
        {
            EndPoint from = new IPEndPoint(IPAddress.Any, 0);
            int size = socket.ReceiveFrom(buffer, ref from), at = 0;
            string[] texts = Enumerable.Range(0, 4).Select(_ => Text(size, ref at)).ToArray();
            if (!((IPEndPoint)from).Address.Equals(target.Address) || texts[2] != stream) continue;
            if (texts[0] == "/streamrec/release") onRelease.Invoke(texts[3]);
            if (clock.Elapsed.TotalSeconds - lastEmpty > maxAgeSeconds) continue;
            if (texts[0] == "/streamrec/l1") onMotion.Invoke(texts[3]);
            if (texts[0] == "/streamrec/l2") onPattern.Invoke(texts[3]);
            if (texts[0] == "/streamrec/l3") onSentence.Invoke(texts[3]);
        }
        lastEmpty = clock.Elapsed.TotalSeconds;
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
