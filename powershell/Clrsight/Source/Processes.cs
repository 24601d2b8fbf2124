using System;
using System.Diagnostics;
using System.IO;
using System.Linq;

namespace Clrsight
{
    // Processes that are known only by their id.
    internal static class Processes
    {
        // Null if there is none.
        internal static Process Open(int id)
        {
            try { return Process.GetProcessById(id); }
            catch (ArgumentException) { return null; }
        }

        internal static bool IsRunning(int id)
        {
            using (Process process = Open(id))
                return process != null && !IsZombie(id);
        }

        // Of a word in a file's name.
        internal static bool IsRunning(string word)
        {
            int id;
            return int.TryParse(word, out id) && IsRunning(id);
        }

        // As a killed program stays in a container whose first process collects no orphans.
        internal static bool IsZombie(int id)
        {
            try { return !Tool.OnWindows && File.ReadAllText("/proc/" + id + "/stat").Split(')').Last().StartsWith(" Z", StringComparison.Ordinal); }
            catch (IOException) { return false; }
            catch (UnauthorizedAccessException) { return false; }
        }
    }
}
