(** * The shape of images
    Not trusted. The mapping admits the three tables below and anything stronger, so every trace has
    an image; and it admits nothing that drops an ordering, or adds or changes an access. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Mapping.
From Cuq Require Import Threads.
Import ListNotations.

(** ** What the mapping admits of one event *)

Definition table : Type := space -> access -> image.

Definition alone (act : Ptx.action) : image := Image Ptx.Local act Ptx.Local.

(** A plain access is weak, and an atomic one keeps its ordering. Only SeqCst differs between the tables. *)
Definition direct (after_fence : access -> ordering) : table := fun sp a =>
  match mode_of a with
  | Atomic SeqCst s => Image (Ptx.Fence SeqCst s) (Ptx.Move sp (with_mode a (Atomic (after_fence a) s))) Ptx.Local
  | m => alone (Ptx.Move sp (with_mode a m))
  end.

Definition abi : table := direct (fun a => if loaded a then Acquire else Relaxed).
Definition paper : table := direct (fun a => if loaded a then if stored a then AcqRel else Acquire else Release).

(** A relaxed operation, with the ABI's fences around it. *)
Definition fenced : table := fun sp a =>
  match mode_of a with
  | Plain => alone (Ptx.Move sp (with_mode a Plain))
  | Atomic o s =>
      Image (if Ptx.is_sc o then Ptx.Fence SeqCst s else if is_release o && is_some (stored a) then Ptx.Fence Release s
              else Ptx.Local)
            (Ptx.Move sp (with_mode a (Atomic Relaxed s)))
            (if is_acquire o && is_some (loaded a) then Ptx.Fence Acquire s else Ptx.Local)
  end.

Definition image_by (rows : table) (k : kernel) (L : launch) (t : thread) (arrivals : group -> nat) (l : label) :
    image :=
  match l with
  | Accesses a => rows (space_in k a) a
  | Fences o s => alone (Ptx.Fence o s)
  | Arrives m _ => alone (Ptx.Arrive (barrier_of L t (group_of m)) (arrivals (group_of m)))
  | Leaves m _ _ => alone (if orders_memory m then Ptx.Wait (barrier_of L t (group_of m)) (pred (arrivals (group_of m)))
                            else Ptx.Local)
  | Silent | Returns | Faults _ => alone Ptx.Local
  end.

Definition admitted (rows : table) : Prop :=
  forall k L t arrivals l, maps k L t arrivals l (image_by rows k L t arrivals l).

Local Ltac every_row := intros k L t arrivals [|[? ? ? [|[] []] [] []]|[] []| | | |]; repeat split.

Theorem abi_admitted : admitted abi. Proof. every_row. Qed.
Theorem paper_admitted : admitted paper. Proof. every_row. Qed.
Theorem fenced_admitted : admitted fenced. Proof. every_row. Qed.

(** [strong] has the ordering and the scope of [weak], or more. Gpu scope counts as sys. *)
Definition stronger (weak strong : Ptx.action) : Prop :=
  match Ptx.mode_in weak with Plain => True | Atomic o s => provides (at_least o) s strong = true end.

Lemma stronger_provides {test : ordering -> bool} {s : scope} {weak strong : Ptx.action} :
  stronger weak strong -> (forall o p, at_least o p = true -> test o = true -> test p = true) ->
  provides test s weak = true -> provides test s strong = true.
Proof.
  unfold stronger, provides. destruct (Ptx.mode_in weak) as [|o r], (Ptx.mode_in strong) as [|p q]; try easy.
  intros [more wider]%andb_prop upward [passes wide]%andb_prop. rewrite (upward o p more passes). now destruct s, r, q.
Qed.

Theorem stronger_is_enough (a : access) (im more : image) :
  stronger (leading im) (leading more) -> stronger (core im) (core more) -> stronger (trailing im) (trailing more) ->
  strong_enough a im = true -> strong_enough a more = true.
Proof.
  intros first middle last. unfold strong_enough. destruct (mode_of a) as [|o s]; [easy|].
  rewrite !andb_true_iff, !implb_true_iff, !orb_true_iff. intros [[[strong releases] acquires] leads]. repeat split.
  - now apply (stronger_provides middle).
  - intros [given|given]%releases; [left|right]; revert given; apply stronger_provides; try assumption;
      now intros [] [].
  - intros [given|given]%acquires; [left|right]; revert given; apply stronger_provides; try assumption;
      now intros [] [].
  - intros given%leads. revert given. apply (stronger_provides first). now intros [] [].
Qed.

Theorem gpu_serves_for_sys (weak strong : Ptx.action) (o : ordering) :
  Ptx.mode_in weak = Atomic o Sys -> Ptx.mode_in strong = Atomic o Gpu -> stronger weak strong.
Proof. unfold stronger, provides. intros -> ->. now destruct o. Qed.

(** ** What it requires of one event *)

(** Without fences, an atomic access needs its own ordering and scope, and cannot be SeqCst. *)
Theorem unfenced_shape (a : access) (act : Ptx.action) (o : ordering) (s : scope) :
  mode_of a = Atomic o s -> strong_enough a (alone act) = true ->
  exists p r, Ptx.mode_in act = Atomic p r /\ wide_enough r s = true /\ o <> SeqCst /\
    (is_release o && is_some (stored a) = true -> is_release p = true) /\
    (is_acquire o && is_some (loaded a) = true -> is_acquire p = true).
Proof.
  unfold strong_enough, provides. intros ->. cbn [alone leading core trailing Ptx.mode_in].
  destruct (Ptx.mode_in act) as [|p r]; [easy|].
  rewrite !orb_false_r. intros [[[[_ wide]%andb_prop releases]%andb_prop acquires]%andb_prop leads]%andb_prop.
  exists p, r.
  rewrite wide, andb_true_r, implb_true_iff in releases, acquires. repeat split; try easy. now intros ->.
Qed.

(** ** Traces *)

Section Trace.
Variables (k : kernel) (L : launch) (trace : list event) (X : Ptx.execution).
Local Notation G := (mapped_back trace X).

Definition image_of_event (rows : table) (i : nat) (e : event) : image :=
  image_by rows k L (actor e) (fun g => length (filter (arrives_in g) (history (actor e) (firstn i trace))))
    (label_of e).

Fixpoint operations_from (rows : table) (i : nat) (rest : list event) : list Ptx.operation :=
  match rest with
  | [] => []
  | e :: rest =>
      let im := image_of_event rows i e in
      map (Ptx.Operation 0 (actor e)) [leading im; core im; trailing im] ++ operations_from rows (S i) rest
  end.

Definition operations_by (rows : table) : list Ptx.operation := operations_from rows 0 trace.

Lemma operations_at (rows : table) (default : Ptx.operation) (rest : list event) :
  forall start i e, nth_error rest i = Some e ->
  let im := image_of_event rows (start + i) e in
  map (fun p => nth p (operations_from rows start rest) default) [first_of i; core_of i; last_of i] =
  map (Ptx.Operation 0 (actor e)) [leading im; core im; trailing im].
Proof.
  induction rest as [|head rest IH]; intros start [|i] e found; try easy.
  - injection found as ->. now rewrite Nat.add_0_r.
  - rewrite <- Nat.add_succ_comm. cbv zeta. rewrite <- (IH (S start) i e found). unfold first_of, core_of, last_of.
    now replace (3 * S i) with (3 + 3 * i) by lia.
Qed.

Section Table.
Variable rows : table.
Hypothesis by_rows : Ptx.operations X = operations_by rows.

Lemma event_image {i : nat} {t : thread} {l : label} : occurs G i t l ->
  image_at X i = image_by rows k L t (arrivals_before G i t) l /\
  forall p, first_of i <= p <= last_of i -> Ptx.device (Ptx.op X p) = 0%Z /\ Ptx.issuer (Ptx.op X p) = t.
Proof.
  intros [reply found]. unfold image_at, Ptx.act, Ptx.op. rewrite by_rows. unfold operations_by.
  set (default := Ptx.Operation _ _ _). pose proof (operations_at rows default trace 0 i _ found) as three.
  cbn [map] in three.
  injection three as first middle last. split.
  - rewrite first, middle, last. cbn [Ptx.action_of]. now destruct (image_of_event _ _ _) eqn:same.
  - intros p inside.
    assert (p = first_of i \/ p = core_of i \/ p = last_of i) as [->|[->| ->]]
      by (unfold first_of, core_of, last_of in *; lia);
      now rewrite ?first, ?middle, ?last.
Qed.

Theorem table_gives_image : admitted rows -> Ptx.initial X = contents L -> is_image k L trace X.
Proof.
  intros is_admitted same_start. split; [|exact same_start|].
  - unfold Ptx.count. rewrite by_rows. unfold operations_by.
    enough (all : forall rest i, length (operations_from rows i rest) = 3 * length rest) by apply all.
    induction rest as [|e rest IH]; intros i; [easy|]. cbn [operations_from map app length]. rewrite IH. lia.
  - intros i t l [same issued]%event_image. split; [rewrite same; apply is_admitted|exact issued].
Qed.
End Table.

Theorem paper_keeps_chains : Ptx.operations X = operations_by paper -> keeps_chains trace X.
Proof.
  intros by_paper. right. intros i t a o s [-> _]%(event_image paper by_paper) atomic. unfold image_by, paper, direct.
  rewrite atomic.
  now destruct o, s, (loaded a), (stored a).
Qed.

Hypothesis image : is_image k L trace X.

(** An image has no accesses but those of its trace, with their bytes and values. *)
Theorem image_accesses (p : nat) (sp : space) (b : access) : Ptx.access_in (Ptx.act X p) = Some (sp, b) ->
  exists i t a, p = core_of i /\ occurs G i t (Accesses a) /\ sp = space_in k a /\ b = with_mode a (mode_of b).
Proof.
  intros accesses. pose proof (Nat.div_mod p 3) as parts. pose proof (Nat.mod_upper_bound p 3) as remainder.
  destruct (nth_error trace (p / 3)) as [[t reply l]|] eqn:found.
  2: { apply nth_error_None in found. unfold Ptx.act, Ptx.op in accesses. rewrite nth_overflow in accesses; [easy|].
       fold (Ptx.count X). rewrite (three_each _ _ _ _ image). lia. }
  assert (happens : occurs G (p / 3) t l) by now exists reply.
  destruct (each_maps _ _ _ _ image _ _ _ happens) as [(lead & trail & middle) _].
  cbn [leading trailing core image_at] in *.
  assert (p = first_of (p / 3) \/ p = core_of (p / 3) \/ p = last_of (p / 3)) as [here|[here|here]]
    by (unfold first_of, core_of, last_of; lia);
    rewrite <- here in *; [now destruct (Ptx.act X p)| |now destruct (Ptx.act X p)].
  destruct l as [|a| | | | |]; try (try destruct (orders_memory _); now destruct (Ptx.act X p)).
  rewrite (proj1 middle) in accesses. injection accesses as <- <-. now exists (p / 3), t, a.
Qed.

Theorem image_keeps_po {i j : nat} {t u : thread} {l m : label} :
  occurs G i t l -> occurs G j u m -> Ptx.po X (core_of i) (core_of j) = true <-> i < j /\ t = u.
Proof.
  intros first second.
  assert (inside : j < length trace) by (destruct second as [reply found]; apply nth_error_Some; cbn in found;
                                          congruence).
  unfold Ptx.po, Ptx.same_issuer, Ptx.same_device. rewrite (three_each _ _ _ _ image).
  destruct (proj2 (each_maps _ _ _ _ image _ _ _ first) (core_of i)) as [-> ->];
    [unfold first_of, core_of, last_of; lia|].
  destruct (proj2 (each_maps _ _ _ _ image _ _ _ second) (core_of j)) as [-> ->];
    [unfold first_of, core_of, last_of; lia|].
  rewrite !andb_true_iff, !Nat.ltb_lt, <- (reflect_iff _ _ (same_thread_spec t u)). unfold core_of. intuition lia.
Qed.
End Trace.
