//! The host thread that the debugger sees. It runs twins, and goes where each scene says.

use std::cell::RefCell;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use cleave_base::twin::{BREAKPOINT, Point, Twin};

/// One frame of a call stack.
#[derive(Clone)]
pub struct Pose {
    /// Tells it from every other call.
    pub call: u64,
    pub twin: Twin,
    pub site: usize,
    /// Host addresses.
    pub variables: Vec<u64>,
}

pub struct Scene {
    /// Outermost first.
    pub poses: Vec<Pose>,
    /// Where to go in the site of the last.
    pub point: Point,
}

pub struct Puppet {
    scenes: Sender<Scene>,
    answers: Receiver<bool>,
}

struct Player {
    scenes: Receiver<Scene>,
    answers: Sender<bool>,
    /// The twins that are on this thread's stack, and the scene, until it has been reached.
    frames: Vec<Pose>,
    scene: Option<Scene>,
    is_entering: bool,
}

/// Where a twin is to jump, and what it then calls: `rax` and `rdx`.
#[repr(C)]
struct Way(usize, usize);

thread_local!(static PLAYER: RefCell<Option<Player>> = const { RefCell::new(None) });

impl Default for Puppet {
    fn default() -> Self {
        let ((scenes, to_play), (to_answer, answers)) = (channel(), channel());
        let player = Player {
            scenes: to_play,
            answers: to_answer,
            frames: Vec::new(),
            scene: None,
            is_entering: false,
        };
        let run = || {
            PLAYER.set(Some(player));
            while let Some(entry) = PLAYER.with_borrow_mut(|it| it.as_mut()?.next_kernel()) {
                // SAFETY: it is a twin, which does nothing but ask its way.
                unsafe { device_thread(entry, steer) };
            }
        };
        cleave_base::guest::spawn(thread::Builder::new().name("cuda thread".into()), run)
            .expect("a thread for the debugger");
        Self { scenes, answers }
    }
}

impl Puppet {
    /// Returns once the debugger has let go of the scene. Says whether it waits for this thread's next.
    pub fn play(&self, scene: Scene) -> bool {
        self.scenes.send(scene).is_ok() && self.answers.recv() == Ok(true)
    }
}

pub fn has_breakpoint(code: usize) -> bool {
    // SAFETY: callers give the addresses of loaded code.
    unsafe { (code as *const u8).read_volatile() == BREAKPOINT }
}

/// The offset in [`device_thread`] to which a twin returns.
const RETURN_OFFSET: usize = 6;

/// Calls a twin. A debugger's backtrace ends here.
#[unsafe(naked)]
unsafe extern "C" fn device_thread(
    entry: usize,
    steer: unsafe extern "C" fn(*mut *const u64) -> Way,
) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        "push rbx",
        "mov rbx, rsi",
        "call rdi",
        "pop rbx",
        "ret",
        ".cfi_endproc"
    )
}

/// # Safety
/// A twin's prologue passes its place for the table of variables.
unsafe extern "C" fn steer(table: *mut *const u64) -> Way {
    PLAYER.with_borrow_mut(|player| {
        let player = player.as_mut().expect("only the puppet runs twins");
        if let Some(frame) =
            player.frames.last().filter(|_| std::mem::take(&mut player.is_entering))
        {
            // SAFETY: it is a prologue that asks.
            unsafe { table.write(frame.variables.as_ptr()) };
        }
        player.next_way()
    })
}

impl Player {
    /// Waits for a scene that has a twin to call. `None` if none will come.
    fn next_kernel(&mut self) -> Option<usize> {
        loop {
            let scene = self.scene.take().or_else(|| self.scenes.recv().ok())?;
            match scene.poses.first().cloned() {
                Some(pose) => {
                    self.scene = Some(scene);
                    return Some(self.enter(pose));
                }
                None => self.answers.send(false).ok()?,
            }
        }
    }

    fn enter(&mut self, pose: Pose) -> usize {
        self.is_entering = true;
        let entry = pose.twin.entry;
        self.frames.push(pose);
        entry
    }

    /// One step towards the scene: a return, a call, or the jump to its site.
    fn next_way(&mut self) -> Way {
        let scene = self.scene.take().unwrap_or_else(|| {
            _ = self.answers.send(self.is_awaited());
            self.scenes.recv().unwrap_or(Scene { poses: Vec::new(), point: Point::Ask })
        });
        let depth = self.frames.len();
        let frame = self.frames.last_mut().expect("a twin is asking");
        let way = match scene.poses.get(depth - 1).filter(|pose| pose.call == frame.call) {
            Some(pose) => {
                frame.site = pose.site;
                let (twin, site) = (frame.twin, frame.site);
                let Some(callee) = scene.poses.get(depth) else {
                    return Way(twin.address(site, scene.point), 0);
                };
                Way(twin.address(site, Point::Call), self.enter(callee.clone()))
            }
            None => {
                let address = frame.twin.address(frame.site, Point::Return);
                self.frames.pop();
                Way(address, 0)
            }
        };
        self.scene = Some(scene);
        way
    }

    /// To step over a call, or out of one, a debugger puts a breakpoint where that returns.
    fn is_awaited(&self) -> bool {
        let returns = self.frames.iter().flat_map(|it| {
            [Point::Asked, Point::Called].map(|point| it.twin.address(it.site, point))
        });
        returns.chain([device_thread as *const () as usize + RETURN_OFFSET]).any(has_breakpoint)
    }
}
