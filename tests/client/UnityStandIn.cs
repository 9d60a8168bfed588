// As much of Unity as examples/unity needs to compile, and a loop that plays the engine's part.
using System;
using System.Reflection;

namespace UnityEngine.Events
{
    public class UnityEvent<T>
    {
        public Action<T> Heard = _ => { };
        public void Invoke(T value) => Heard(value);
    }
}

namespace UnityEngine
{
    public class MonoBehaviour { }
    public class TooltipAttribute : Attribute { public TooltipAttribute(string text) { } }
    public class GameObject { public bool activeInHierarchy = true; }
    public struct Numbers { public float x, y, z, w; }

    public class Transform
    {
        public GameObject gameObject = new GameObject();
        public Numbers position = new Numbers { x = 0.5f, y = 1.5f, z = 2.5f };
        public Numbers rotation = new Numbers { y = 0.6f, w = 0.8f };  // turned to the right
    }

    static class Engine
    {
        static void Main(string[] args)
        {
            System.Threading.Thread.CurrentThread.CurrentCulture = new System.Globalization.CultureInfo("de-DE");
            var bridge = new StreamrecBridge
            {
                head = new Transform(), leftHand = new Transform(), stream = "\"Zo\u00eb\"",
                framePort = int.Parse(args[0]), eventPort = int.Parse(args[1]), maxAgeSeconds = 60,
            };
            bridge.onMotion.Heard = label => Console.WriteLine("motion " + label);
            bridge.onRelease.Heard = label => Console.WriteLine("release " + label);
            Action<string> call = name => bridge.GetType()
                .GetMethod(name, BindingFlags.Instance | BindingFlags.NonPublic).Invoke(bridge, null);
            call("OnEnable");
            while (true)
            {
                call("LateUpdate");
                System.Threading.Thread.Sleep(20);
            }
        }
    }
}
