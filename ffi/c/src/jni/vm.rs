//! The few JNI functions that the binding uses, behind safe types.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use jni_sys::{JNI_OK, JNI_VERSION_1_8, JNIEnv, JavaVM, jbyteArray, jclass, jint, jmethodID, jobject, jvalue};
use sinter_core::{Error, Result, bail, error};

/// The condition of an exception from Java code. Java finds the exception again by a mark in the message.
const CALLBACK_FAILED: &str = "JAVA_CALLBACK_FAILED";

/// `dev.sinter.internal.Native`, and the methods of it that native code calls.
struct Bridge {
    vm: *mut JavaVM,
    class: jclass,
    invoke: jmethodID,
    describe: jmethodID,
    fail: jmethodID,
}

// SAFETY: a VM, a global reference and method ids are valid on every thread.
unsafe impl Send for Bridge {}
// SAFETY: as above.
unsafe impl Sync for Bridge {}

const STAND_IN_STACK: usize = 16 << 20;

static BRIDGE: OnceLock<Bridge> = OnceLock::new();

/// Calls a JNI function. The caller must be in an `unsafe` block.
macro_rules! jni {
    ($env:expr, $function:ident $(, $argument:expr)*) => { ((**$env.0).v1_2.$function)($env.0 $(, $argument)*) };
}

/// The current thread's link to the VM.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*mut JNIEnv);

/// A Java object, for the current thread.
pub struct Local(Env, NonNull<jni_sys::_jobject>);

/// A Java object that stays alive until this is dropped.
pub struct Global(jobject);

// SAFETY: a global reference is valid on every thread.
unsafe impl Send for Global {}
// SAFETY: as above.
unsafe impl Sync for Global {}

/// What `Callback.call` is asked to do. The numbers are also in that interface.
#[derive(Clone, Copy)]
pub enum Action {
    Bind = 0,
    Apply = 1,
    Prepare = 2,
    Open = 3,
    Next = 4,
    Close = 5,
    Describe = 6,
    Serialize = 7,
}

/// Detaches a thread that this module attached, when it ends.
struct Attachment(Cell<bool>);

thread_local! {
    static ATTACHMENT: Attachment = const { Attachment(Cell::new(false)) };
    static STACK: std::ops::Range<usize> = stack_bounds();
}

impl Drop for Attachment {
    fn drop(&mut self) {
        if let Some(bridge) = BRIDGE.get().filter(|_| self.0.get()) {
            // SAFETY: this module attached the thread, which has no Java frames left.
            unsafe { ((**bridge.vm).v1_4.DetachCurrentThread)(bridge.vm) };
        }
    }
}

fn stack_bounds() -> std::ops::Range<usize> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return 0..usize::MAX;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    start.addr()..start.addr() + size
}

fn bridge() -> Result<&'static Bridge> {
    BRIDGE.get().ok_or_else(|| Error::internal("the library was not loaded by a JVM"))
}

impl Env {
    /// Attaches the thread as a daemon if need be.
    pub fn current() -> Result<Self> {
        let (vm, mut env) = (bridge()?.vm, ptr::null_mut::<c_void>());
        // SAFETY: the VM outlives the library.
        if unsafe { ((**vm).v1_4.GetEnv)(vm, &mut env, JNI_VERSION_1_8) } != JNI_OK {
            let attach = |attachment: &Attachment| {
                // SAFETY: as above.
                let status = unsafe { ((**vm).v1_4.AttachCurrentThreadAsDaemon)(vm, &mut env, ptr::null_mut()) };
                attachment.0.set(status == JNI_OK);
                status == JNI_OK
            };
            if ATTACHMENT.try_with(attach) != Ok(true) {
                return Err(Error::internal("a thread could not join the JVM"));
            }
        }
        Ok(Self(env.cast()))
    }

    fn local(self, object: jobject) -> Option<Local> {
        NonNull::new(object).map(|object| Local(self, object))
    }

    /// Clears the pending exception, if there is one.
    fn take_exception(self) -> Option<Local> {
        // SAFETY: these may be called at any time.
        unsafe {
            if !jni!(self, ExceptionCheck) {
                return None;
            }
            let thrown = jni!(self, ExceptionOccurred);
            jni!(self, ExceptionClear);
            self.local(thrown)
        }
    }

    /// Turns a pending exception into an error.
    fn check(self) -> Result<()> {
        let Some(thrown) = self.take_exception() else { return Ok(()) };
        let bridge = bridge()?;
        let arguments = [jvalue { l: thrown.1.as_ptr() }];
        // SAFETY: the method takes a throwable and returns bytes.
        let text = unsafe { jni!(self, CallStaticObjectMethodA, bridge.class, bridge.describe, arguments.as_ptr()) };
        let text = if self.take_exception().is_none() { self.local(text) } else { None };
        // SAFETY: as above.
        let text = text.map_or(b"The JVM is out of heap or stack.".to_vec(), |text| unsafe { text.bytes() });
        Err(Error::new(CALLBACK_FAILED, String::from_utf8_lossy(&text)))
    }

    pub fn bytes(self, bytes: &[u8]) -> Result<Local> {
        let Ok(len) = jint::try_from(bytes.len()) else {
            bail!("EXCEED_LIMIT_LENGTH", "A Java array cannot hold {} bytes.", bytes.len())
        };
        // SAFETY: no exception is pending.
        let array = self.local(unsafe { jni!(self, NewByteArray, len) });
        let Some(array) = array else { return Err(self.check().err().unwrap_or_else(out_of_references)) };
        // SAFETY: the array has this length.
        unsafe { jni!(self, SetByteArrayRegion, array.1.as_ptr(), 0, len, bytes.as_ptr().cast()) };
        self.check().map(|()| array)
    }

    /// The body of every native method. An error or a panic leaves an exception pending, and gives `failed`.
    pub fn guard<T>(self, failed: T, body: impl FnOnce() -> Result<T>) -> T {
        Error::catch(body).unwrap_or_else(|error| {
            self.throw(&error);
            failed
        })
    }

    fn throw(self, error: &Error) {
        let parts = [error.condition(), error.message()].map(|text| self.bytes(text.as_bytes()).ok());
        let arguments = parts.each_ref().map(|part| jvalue { l: raw(part.as_ref()) });
        if let Ok(bridge) = bridge() {
            // SAFETY: the method takes two byte arrays, which may be null.
            unsafe { jni!(self, CallStaticVoidMethodA, bridge.class, bridge.fail, arguments.as_ptr()) };
        }
    }
}

fn out_of_references() -> Error {
    error!("UNABLE_TO_ACQUIRE_MEMORY", "The JVM has no room for another reference.")
}

fn raw(local: Option<&Local>) -> jobject {
    local.map_or(ptr::null_mut(), |local| local.1.as_ptr())
}

impl Local {
    pub fn keep(&self) -> Result<Global> {
        // SAFETY: the reference is valid on this thread.
        let global = unsafe { jni!(self.0, NewGlobalRef, self.1.as_ptr()) };
        if global.is_null() { Err(out_of_references()) } else { Ok(Global(global)) }
    }

    /// # Safety
    /// The object must be a `byte[]`.
    unsafe fn bytes(&self) -> Vec<u8> {
        // SAFETY: by the caller's word, and the vector has room for the whole array.
        unsafe {
            let len = jni!(self.0, GetArrayLength, self.1.as_ptr());
            let mut bytes = Vec::<u8>::with_capacity(len as usize);
            jni!(self.0, GetByteArrayRegion, self.1.as_ptr(), 0, len, bytes.as_mut_ptr().cast());
            self.0.take_exception();
            bytes.set_len(len as usize);
            bytes
        }
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: the reference is valid on this thread, and this may be called with an exception pending.
        unsafe { jni!(self.0, DeleteLocalRef, self.1.as_ptr()) }
    }
}

impl Global {
    pub fn local(&self) -> Result<Local> {
        let env = Env::current()?;
        // SAFETY: the reference is valid.
        env.local(unsafe { jni!(env, NewLocalRef, self.0) }).ok_or_else(out_of_references)
    }

    /// Calls this `Callback` for an object.
    pub fn call(&self, action: Action, payload: Option<&[u8]>) -> Result<Option<Global>> {
        on_known_stack(|| self.invoke(action, payload, false)?.map(|object| object.keep()).transpose())
    }

    /// Calls this `Callback` for bytes.
    pub fn call_for_bytes(&self, action: Action, payload: Option<&[u8]>) -> Result<Vec<u8>> {
        on_known_stack(|| {
            let reply = self.invoke(action, payload, true)?;
            // SAFETY: `Native.invoke` has checked the class.
            Ok(reply.map(|bytes| unsafe { bytes.bytes() }).unwrap_or_default())
        })
    }

    fn invoke(&self, action: Action, payload: Option<&[u8]>, wants_bytes: bool) -> Result<Option<Local>> {
        let (env, bridge) = (Env::current()?, bridge()?);
        let payload = payload.map(|bytes| env.bytes(bytes)).transpose()?;
        let arguments = [
            jvalue { l: self.0 },
            jvalue { i: action as jint },
            jvalue { l: raw(payload.as_ref()) },
            jvalue { z: wants_bytes },
        ];
        // SAFETY: these are the method's parameters.
        let result = unsafe { jni!(env, CallStaticObjectMethodA, bridge.class, bridge.invoke, arguments.as_ptr()) };
        env.check().map(|()| env.local(result))
    }
}

/// Deep recursions move to a stack segment that the JVM does not know, and must not run on. A thread stands in there.
fn on_known_stack<T: Send>(call: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let here = 0;
    if STACK.try_with(|stack| stack.contains(&(&raw const here).addr())) == Ok(true) {
        return call();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STAND_IN_STACK).spawn_scoped(scope, call);
        thread.map_err(Error::internal)?.join().map_err(Error::from_panic)?
    })
}

impl Drop for Global {
    fn drop(&mut self) {
        if let Ok(env) = Env::current() {
            // SAFETY: the reference is valid, and this is its only owner.
            unsafe { jni!(env, DeleteGlobalRef, self.0) }
        }
    }
}

/// # Safety
/// Only the JVM calls this, as it loads the library.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_OnLoad(vm: *mut JavaVM, _: *mut c_void) -> jint {
    let mut env = ptr::null_mut::<c_void>();
    // SAFETY: the loading thread is attached. Each lookup is checked before the next call.
    let find = || unsafe {
        let env = (((**vm).v1_4.GetEnv)(vm, &mut env, JNI_VERSION_1_8) == JNI_OK).then_some(Env(env.cast()))?;
        let local = env.local(jni!(env, FindClass, c"dev/sinter/internal/Native".as_ptr()))?;
        let class = std::mem::ManuallyDrop::new(local.keep().ok()?).0;
        let method = |name: &CStr, signature: &CStr| {
            Some(jni!(env, GetStaticMethodID, class, name.as_ptr(), signature.as_ptr())).filter(|id| !id.is_null())
        };
        Some(Bridge {
            vm,
            class,
            invoke: method(c"invoke", c"(Ljava/lang/Object;I[BZ)Ljava/lang/Object;")?,
            describe: method(c"describe", c"(Ljava/lang/Throwable;)[B")?,
            fail: method(c"fail", c"([B[B)V")?,
        })
    };
    if { find }().is_some_and(|bridge| BRIDGE.set(bridge).is_ok()) { JNI_VERSION_1_8 } else { jni_sys::JNI_ERR }
}

/// # Safety
/// Only the JVM calls this, as `Native.call`, with a request that is not null.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_dev_sinter_internal_Native_call(
    env: Env,
    _: jclass,
    request: jbyteArray,
    objects: jobject,
) -> jobject {
    let object = |index: usize| {
        let missing = || Error::internal("a request without its objects");
        // SAFETY: the JVM checks the index of an array that is not null.
        let object = unsafe {
            jni!(env, GetObjectArrayElement, NonNull::new(objects).ok_or_else(missing)?.as_ptr(), index as jint)
        };
        env.check()?;
        env.local(object).ok_or_else(missing)?.keep()
    };
    env.guard(ptr::null_mut(), || {
        let request = std::mem::ManuallyDrop::new(env.local(request).ok_or_else(|| Error::internal("no request"))?);
        // SAFETY: by the method's signature.
        let reply = super::serve(&unsafe { request.bytes() }, &object)?.into_java(env)?;
        Ok(raw(std::mem::ManuallyDrop::new(reply).as_ref()))
    })
}
