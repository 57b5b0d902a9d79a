(** * Examples for the mapping theorem
    Not trusted. One kernel with the four properties has an execution that meets every hypothesis,
    one that breaks the conclusion because a release became relaxed, and one that breaks it under
    the ABI's own row for a SeqCst update. Tests check this file; the binary does not embed it. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Import Shapes Finite.
From Cuq Require Decision.
Import ListNotations.

(** ** The kernel. Threads of the first block write, and the others read. *)

Definition data : address := Address (Const 1) zero 4.
Definition flag : address := Address (Const 2) zero 4.

Definition passing : kernel :=
  Kernel [U32] [Allocation Global zero (Const 4); Allocation Global zero (Const 4)]
    [ Block [] (Branch (Var 4) 1 2);
      Block [Load 7 flag (Atomic Acquire Gpu); Load 7 data (Atomic Relaxed Gpu)] Return;
      Block [] (Branch (Var 1) 4 3);
      Block [Store U32 data (Atomic Relaxed Gpu) one; Fence Release Cta; Store U32 flag (Atomic Relaxed Gpu) one;
             Store U32 flag (Atomic Release Gpu) (Const 3)] Return;
      Block [Update 7 flag SeqCst SeqCst Gpu one (Add (Var 7) one)] Return ].

Definition anything : contract := Contract [] false.

(** ** It has the four properties, since all its accesses are morally strong *)

Definition harmless (l : label) : Prop :=
  match l with
  | Accesses a => is_shared passing (target a) = false /\ offset a = 0%Z /\ size a = 4%Z /\
    exists o, mode_of a = Atomic o Gpu
  | Fences o _ => o = Release
  | Silent | Returns => True
  | _ => False
  end.

Definition remainders : list block :=
  flat_map (fun b => map (fun n => Block (skipn n (instructions b)) (ending b)) (seq 0 (S (length (instructions b)))))
    (blocks passing).

Definition in_code (s : state) : Prop := In (code s) remainders /\ status_of s <> Waiting.

Lemma step_harmless {L : launch} {t : thread} {s next : state} {reply : Z} {l : label} :
  in_code s -> step passing anything L t s reply = Some (l, next) -> harmless l /\ in_code next.
Proof.
  destruct s as [b stored []]; intros [listed running]; try easy. cbn in listed.
  repeat destruct listed as [<-|listed]; [..|easy]; intros [= <- <-]; (split; [|split; [|easy]]);
    try (cbn; eauto 20; fail); cbn [code]; destruct (truthy _); cbn; auto 20.
Qed.

Lemma stays_in_code (L : launch) (t : thread) (trace : list event) : in_code (state_after passing anything L t trace).
Proof.
  unfold state_after. generalize (history t trace).
  intros past. induction past as [|e past IH] using rev_ind; [split; [now left|easy]|]. rewrite fold_left_app.
  cbn [fold_left].
  unfold advance at 1.
  destruct (step _ _ _ _ (fold_left _ past _) _) as [[m after]|] eqn:stepped;
    [apply (step_harmless IH stepped)|exact IH].
Qed.

Lemma never_waiting (L : launch) (G : execution) (n : nat) (t : thread) : waiting passing anything L G n t = None.
Proof.
  unfold waiting, waiting_in. destruct (step _ _ _ _ _ _) as [[l next]|] eqn:stepped; [|reflexivity].
  apply (step_harmless (stays_in_code _ _ _)) in stepped as [quiet _]. now destruct l.
Qed.

Lemma never_stalls {L : launch} {G : execution} {n : nat} : ~ stalls passing anything L G n.
Proof.
  intros [([|t rest] & inhabited & ring)|(t & u & m & here & there & _ & _ & _ & waits & _)]; [easy| |].
  - destruct (ring t (or_introl eq_refl)) as (u & _ & m & source & waits & _). now rewrite never_waiting in waits.
  - now rewrite never_waiting in waits.
Qed.

Lemma all_harmless {L : launch} {G : execution} {i : nat} {t : thread} {l : label} :
  consistent passing anything L G -> occurs G i t l -> harmless l.
Proof.
  intros holds [reply found]. destruct (follows_program _ _ _ _ holds _ _ found) as (_ & next & moves).
  exact (proj1 (step_harmless (stays_in_code _ _ _) moves)).
Qed.

Theorem passing_is_safe (p : property) : free_of p passing anything.
Proof.
  intros L G i _ holds [[[[t []%(all_harmless holds)]|faulty]|[_ []%never_stalls]] _]. destruct p; [| | |easy].
  - destruct faulty as (j & _ & (x & (t & a & first & _) & (u & b & second & _) & _) & weak & _). apply weak.
    destruct (all_harmless holds first) as (_ & ? & ? & o & ?), (all_harmless holds second) as (_ & ? & ? & p & ?).
    split; [now exists t, (Accesses a), o, Gpu, u, (Accesses b), p, Gpu|exists t, a, u, b; intuition congruence].
  - assert (ends : forall t u n there, nth_error (sync_sequence anything L t u (firstn (S i) (events G))) n =
             Some there -> there = None).
    { intros t u n there ([v reply l] & [listed _]%filter_In & goes)%nth_error_In%in_flat_map.
      destruct (In_nth_error (events G) (Event v reply l)) as [j found];
        [rewrite <- (firstn_skipn (S i)); apply in_or_app; now left|].
      pose proof (all_harmless holds (ex_intro _ reply found)). destruct l; try easy. now destruct goes. }
    now destruct faulty as (t & u & n & here & there & _ & differ & ->%ends & ->%ends).
  - destruct faulty as (x & (b & t & a & v & [global _]%(all_harmless holds) & (_ & _ & owner) & _) & shared & _).
    now rewrite global in owner.
Qed.

(** ** Executions of two blocks of two threads *)

Definition two_by_two : launch := Launch (fun i => match i with 1 | 4 => 2%Z | _ => 1%Z end%positive) (fun _ _ => 0%Z).

Lemma two_by_two_allowed : allowed anything two_by_two.
Proof. now repeat constructor. Qed.

Definition writer : thread := Thread 0 0 0 0 0 0.
Definition updater : thread := Thread 1 0 0 0 0 0.
Definition reader : thread := Thread 0 0 0 1 0 0.

(** The events of a thread that gets these replies. *)
Fixpoint run_from (s : state) (t : thread) (replies : list Z) : list event :=
  match replies with
  | [] => []
  | reply :: rest => match step passing anything two_by_two t s reply with Some (l, next) => Event t reply l ::
    run_from next t rest | None => [] end
  end.
Definition run : thread -> list Z -> list event := run_from (start passing).

(** The writer releases the flag in event 5. The reader acquires it in 7, and reads the data in 8. *)
Definition released (seen : Z) : list event := run writer [0; 0; 0; 0; 0; 0]%Z ++ run reader [0; 3; seen]%Z.

(** The writer sets the flag in event 4, after a fence of its block. The updater adds to it in 7.
    The reader acquires the sum in 9, and reads no data in 10. *)
Definition relayed : list event := run writer [0; 0; 0; 0; 0]%Z ++ run updater [0; 0; 1]%Z ++ run reader [0; 2; 0]%Z.

(** [sources] pairs reads with writes. Coherence order follows the list. *)
Definition compiled (rows : table) (trace : list event) (sources : list (nat * nat)) : Ptx.execution :=
  Ptx.Execution (operations_by passing two_by_two trace rows) (contents two_by_two)
    (fun r _ => option_map (fun pair => core_of (snd pair)) (find (fun pair => core_of (fst pair) =? r) sources))
    Nat.ltb Nat.ltb (fun _ _ => false).

(** The hypotheses of the theorem that do not depend on the table. *)
Definition possible (trace : list event) (X : Ptx.execution) : Prop :=
  runs passing anything two_by_two trace X /\ seq_cst_is_uniform passing trace X /\
  Ptx.consistent X /\ Ptx.co_follows_reads X /\ reads_come_later X.

Definition well_behaved (X : Ptx.execution) : bool :=
  Decision.consistentb X && whenever (Ptx.count X) (Ptx.rf X) Nat.ltb &&
  whenever (Ptx.count X) (Ptx.co X) (fun v w => negb (Ptx.rf X w v || Ptx.fr X w v)).

Lemma is_possible (trace : list event) (X : Ptx.execution) :
  (forall i e, nth_error trace i = Some e -> harmless (label_of e) /\ launched two_by_two (actor e) /\
     exists next,
       step passing anything two_by_two (actor e) (state_after passing anything two_by_two (actor e) (firstn i trace))
         (reply_of e)
                  = Some (label_of e, next)) ->
  well_behaved X = true -> possible trace X.
Proof.
  intros stepping [[holds%Decision.consistentb_spec listed]%andb_prop orderly]%andb_prop.
  assert (safe : forall i t l, occurs (mapped_back trace X) i t l -> harmless l)
    by now intros i t l [reply [? _]%stepping].
  rewrite (whenever_spec _ _ (Decision.itself _) (Decision.rf_bounded X)) in listed.
  rewrite (whenever_spec _ _ (Decision.itself _) (Decision.co_bounded X)) in orderly.
  split; [|split; [|split; [exact holds|split]]].
  - split; [apply stepping|now intros * ?%safe..].
  - intros i v d r _ _. split.
    + intros j t l o happens%safe sequential atomic.
      destruct l; try easy; cbn in *; [destruct happens as (_ & _ & _ & p & ?); congruence|].
      subst. now injection atomic as <- _.
    + intros j t a u b _ (_ & -> & -> & _)%safe (_ & -> & -> & _)%safe. easy.
  - intros a w. generalize (orderly a w) (orderly w a). rewrite !negb_true_iff, !orb_false_iff.
    destruct (Ptx.co X a w), (Ptx.co X w a), (Ptx.rf X w a), (Ptx.fr X a w); cbn; intuition congruence.
  - now intros w r ?%listed%Nat.ltb_lt.
Qed.

Local Ltac possible_by_computation :=
  apply is_possible; [|vm_cast_no_check (eq_refl true)]; intros i e;
  repeat (destruct i as [|i];
           [intros [= <-]; split; [vm_compute; eauto|split; [easy|eexists; vm_compute; reflexivity]]|]);
  now destruct i.

(** ** The hypotheses can be met *)

Theorem hypotheses_met :
  ptx_execution passing anything two_by_two (released 1) (compiled paper (released 1) [(7, 5); (8, 2)]).
Proof.
  assert (possible (released 1) (compiled paper (released 1) [(7, 5); (8, 2)])) as (? & ? & ? & ? & ?)
    by possible_by_computation.
  split; try assumption; [now apply table_gives_image with paper;
                          [|apply paper_admitted|]|now apply (paper_keeps_chains passing two_by_two)].
Qed.

(** ** The conclusion can fail *)

Local Ltac holds_there := repeat first [solve [eexists; vm_compute; reflexivity]|split|eexists].
Local Ltac in_order := apply t_step; left; split; [lia|holds_there].

Local Ltac reads_flag := apply t_step; split; [holds_there|exists (Location 2 None 0); holds_there; easy].

Lemma stale_data_is_inconsistent (G : execution) (r : nat) :
  hb passing two_by_two G 2 r -> rb_at passing G (Location 1 None 0) r 2 -> ~ consistent passing anything two_by_two G.
Proof. intros path stale holds. apply (coherence _ _ _ _ holds 2 r (Location 1 None 0) path), t_step. auto. Qed.

Definition release_as_relaxed : table := fun sp a =>
  match mode_of a with Atomic Release s => alone (Ptx.Move sp (with_mode a (Atomic Relaxed s))) | _ => paper sp a end.

(** PTX then lets the reader see the flag and miss the data, which no source execution does. *)
Theorem relaxed_release_is_unsound :
  let X := compiled release_as_relaxed (released 0) [(7, 5)] in
  possible (released 0) X /\ ~ consistent passing anything two_by_two (mapped_back (released 0) X).
Proof.
  intros X. split; [possible_by_computation|]. apply stale_data_is_inconsistent with 8; [|now holds_there].
  apply t_trans with 5; [in_order|]. apply t_trans with 7; [|in_order]. apply t_step. right. left.
  do 3 (split; [holds_there|]). exists 5, 7. split; [now left|]. split; [reads_flag|now left].
Qed.

(** The ABI maps a SeqCst update to [fence.sc; atom.acquire]. The [atom] acquires from a fence of
    its own block, but passes that on to nobody: only the [fence.sc] before it releases. So every
    hypothesis holds but [keeps_chains], and the conclusion fails. *)
Theorem abi_update_is_unsound :
  let X := compiled abi relayed [(7, 4); (9, 7)] in
  possible relayed X /\ is_image passing two_by_two relayed X /\
  ~ consistent passing anything two_by_two (mapped_back relayed X).
Proof.
  intros X. split; [possible_by_computation|]. split; [now apply table_gives_image with abi; [|apply abi_admitted|]|].
  apply stale_data_is_inconsistent with 10; [|now holds_there].
  apply t_trans with 3; [in_order|].
  apply t_trans with 7; [|apply t_trans with 9; [|in_order]]; apply t_step; right; left;
    do 3 (split; [holds_there|]).
  - exists 4, 7. split; [right; split; [holds_there|split; [lia|holds_there]]|]. split; [reads_flag|now left].
  - exists 7, 9. split; [now left|]. split; [reads_flag|now left].
Qed.
